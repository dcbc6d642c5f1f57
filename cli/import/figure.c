// Numbers as spreadsheets write them.
#include "cli/import/figure.h"

#include <ctype.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/strings.h"

#define DIGITS "0123456789"
#define MINUS "\u2212"
enum {
	LONGEST = 64
};

// The length of a mark between groups of three digits, if there is one here.
static size_t group_mark(const char *text, char decimal)
{
	static const char *const marks[] = { ".", ",", " ", "'", "\u2019", "\u00a0", "\u202f" };
	array_each(mark, marks, LENGTH(marks))
		if (**mark != decimal && starts_with(text, *mark) &&
		    strspn(text + strlen(*mark), DIGITS) == 3)
			return strlen(*mark);
	return 0;
}

static bool is_unit(const char *text)
{
	static const char *const units[] = { "",    "%",  "s",	"ms",  "us",  "µs",  "ns",  "B",
					     "kB",  "KB", "MB", "GB",  "KiB", "MiB", "GiB", "TB",
					     "TiB", "W",  "mW", "MHz", "GHz", "°C" };
	return strings_contain(&(struct strings){ (char **)units, LENGTH(units) }, text);
}

// Classifies 12, -12.5 and their like, which most cells are, without converting them. Any other
// text gives FIGURE_NONE.
static enum figure classify_simple(const char *text)
{
	const char *whole = text + (*text == '-');
	size_t digits = strspn(whole, DIGITS);
	if (!digits || strlen(text) > LONGEST)
		return FIGURE_NONE;
	if (!whole[digits])
		return FIGURE_PLAIN;
	const char *fraction = whole + digits + 1;
	size_t decimals = strspn(fraction, DIGITS);
	if (whole[digits] != '.' || !decimals || fraction[decimals])
		return FIGURE_NONE;
	bool could_be_thousands = decimals == 3 && digits <= 3 && *whole != '0';
	return could_be_thousands ? FIGURE_POINT_IN_DOUBT : FIGURE_WITH_POINT;
}

bool figure_parse(const char *text, char decimal, double *value, const char **unit)
{
	if (decimal == '.' && classify_simple(text) != FIGURE_NONE) {
		*value = strtod(text, NULL);
		*unit = "";
		return true;
	}
	char plain[LONGEST + 1], *to = plain;
	if (strlen(text) > LONGEST)
		return false;
	bool is_bracketed = *text == '(' && ends_with(text, ")"); // as accountants write a loss
	if (*text == '-' || is_bracketed || starts_with(text, MINUS))
		*to++ = '-';
	text += starts_with(text, MINUS) ? strlen(MINUS)
					 : *text == '-' || *text == '+' || is_bracketed;
	size_t digits = strspn(text, DIGITS), mark;
	bool may_group = digits >= 1 && digits <= 3 && *text != '0';
	to = mempcpy(to, text, digits);
	for (text += digits; may_group && (mark = group_mark(text, decimal)); text += mark + 3)
		to = mempcpy(to, text + mark, 3);
	if (*text == decimal) {
		*to++ = '.';
		text++;
	}
	digits = strspn(text, DIGITS "eE+-");
	*(char *)mempcpy(to, text, digits) = '\0';
	text += digits + (is_bracketed && text[digits] == ')');
	*unit = text + (starts_with(text, "\u00a0") ? 2 : *text == ' ');
	return is_unit(*unit) && number_parse(plain, value);
}

enum figure figure_classify(const char *text)
{
	enum figure simple = classify_simple(text);
	if (simple != FIGURE_NONE)
		return simple;
	static const char *const absent[] = { "",
					      "-",
					      "--",
					      "?",
					      "na",
					      "n/a",
					      "#n/a",
					      "nan",
					      "-nan",
					      "null",
					      "[n/a]",
					      "[not supported]",
					      "[unknown error]",
					      "none",
					      "\u2013",
					      "\u2014" };
	array_each(word, absent, LENGTH(absent))
		if (!strcasecmp(text, *word))
			return FIGURE_ABSENT;
	double first, second;
	const char *unit;
	bool with_point = figure_parse(text, '.', &first, &unit),
	     with_comma = figure_parse(text, ',', &second, &unit);
	if (with_point != with_comma)
		return with_point ? FIGURE_WITH_POINT : FIGURE_WITH_COMMA;
	return !with_point	   ? FIGURE_NONE
	       : first == second   ? FIGURE_PLAIN
	       : strchr(text, '.') ? FIGURE_POINT_IN_DOUBT
				   : FIGURE_COMMA_IN_DOUBT;
}
