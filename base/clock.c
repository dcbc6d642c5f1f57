// Time, always in nanoseconds.
#include "base/clock.h"

#include <limits.h>
#include <strings.h>

#define LONGEST_DURATION (SECOND * 3600 * 24 * 366)

static const struct unit {
	const char *name;
	int64_t size;
} units[] = {
	{ "h", 3600 * SECOND }, { "m", 60 * SECOND },  { "min", 60 * SECOND }, { "s", SECOND },
	{ "sec", SECOND },	{ "ms", MILLISECOND }, { "us", MICROSECOND },  { "ns", 1 },
};

int64_t clock_read(clockid_t clock)
{
	struct timespec now;
	if (clock_gettime(clock, &now) != 0)
		return -1;
	return now.tv_sec * SECOND + now.tv_nsec;
}

int clock_poll_timeout(int64_t deadline)
{
	if (deadline == NEVER)
		return -1;
	int64_t left = (deadline - clock_now() + MILLISECOND - 1) / MILLISECOND;
	return (int)MAX(0, MIN(left, INT_MAX));
}

// Returns 0 if there is no such unit.
static int64_t unit_size(const char *name)
{
	array_each(unit, units, LENGTH(units))
		if (!strcasecmp(name, unit->name))
			return unit->size;
	return 0;
}

struct error *duration_parse(const char *text, int64_t default_unit, int64_t *ret)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);
	int64_t size = *end ? unit_size(end) : default_unit;
	if (!digits || end != text + digits || !size)
		return error_new("'%s' is not a duration such as 250ms, 10s, 2m or 1h", text);
	if (value * (double)size > (double)LONGEST_DURATION)
		return error_new("the duration '%s' is longer than the limit of a year", text);
	*ret = (int64_t)(value * (double)size + 0.5); // NOLINT(bugprone-incorrect-roundings): >= 0
	return NULL;
}

char *duration_format(int64_t duration)
{
	const int64_t minute = 60 * SECOND;
	const int64_t hour = 60 * minute;
	if (duration >= hour && duration % hour == 0)
		return xasprintf("%jdh", (intmax_t)(duration / hour));
	if (duration >= 2 * minute && duration % minute == 0)
		return xasprintf("%jdm", (intmax_t)(duration / minute));
	if (llabs(duration) >= 100 * SECOND)
		return xasprintf("%.0fs", (double)duration / SECOND);
	if (llabs(duration) >= SECOND)
		return xasprintf("%.3gs", (double)duration / SECOND);
	if (llabs(duration) >= MILLISECOND)
		return xasprintf("%.3gms", (double)duration / MILLISECOND);
	return xasprintf("%.3gus", (double)duration / MICROSECOND);
}
