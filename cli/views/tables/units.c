// Figures with their units, for people.
#include "cli/views/tables/units.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/strings.h"

static char *with_three_digits(double value, const char *unit)
{
	int decimals = 0;
	if (fabs(value) < 9.995)
		decimals = 2;
	else if (fabs(value) < 99.95)
		decimals = 1;
	return xasprintf("%.*f %s", decimals, value, unit);
}

static char *format_seconds(double value)
{
	static const char *const units[] = { "s", "ms", "µs", "ns" };
	size_t step = 0;
	for (; value && fabs(value) < 0.9995 && step + 1 < LENGTH(units); step++)
		value *= 1000;
	return value ? with_three_digits(value, units[step]) : xstrdup("0 s");
}

static char *format_bytes(double value)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB" };
	size_t step = 0;
	for (; fabs(value) >= 1024 && step + 1 < LENGTH(units); step++)
		value /= 1024;
	return value == floor(value) ? xasprintf("%.0f %s", value, units[step])
				     : with_three_digits(value, units[step]);
}

char *units_format(enum column_kind kind, double value)
{
	switch (kind) {
	case COLUMN_SECONDS:
		return format_seconds(value);
	case COLUMN_BYTES:
		return format_bytes(value);
	case COLUMN_EXACT:
		return xasprintf("%.12g", value);
	case COLUMN_PERCENT:
	case COLUMN_SHARE:
		return xasprintf("%.1f%%", value);
	default:
		return xasprintf(value == floor(value) || fabs(value) >= 1000 ? "%.0f" : "%.4g",
				 value);
	}
}

char *units_format_change(enum column_kind kind, double value)
{
	cleanup_free char *text = units_format(kind, value);
	return xasprintf("%s%s", value > 0 ? "+" : "", text);
}

char *units_describe(const char *unit, double value)
{
	bool is_rate = ends_with(unit, "/s");
	cleanup_free char *plain = xstrndup(unit, strlen(unit) - (is_rate ? strlen("/s") : 0));
	enum column_kind kind = COLUMN_NUMBER;
	if (!strcmp(plain, "bytes"))
		kind = COLUMN_BYTES;
	else if (!strcmp(plain, "seconds"))
		kind = COLUMN_SECONDS;
	if (kind == COLUMN_SECONDS && is_rate)
		return units_format(COLUMN_PERCENT, 100 * value);
	cleanup_free char *figure = units_format(kind, value);
	const char *word = kind == COLUMN_NUMBER && strcmp(plain, "count") != 0 ? plain : "";
	const char *blank = *word && *word != '%' ? " " : "";
	return xasprintf("%s%s%s%s", figure, blank, word, is_rate ? "/s" : "");
}
