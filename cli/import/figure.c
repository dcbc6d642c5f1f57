// Reads numbers as spreadsheets write them.
#include "cli/import/figure.h"

#include <ctype.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/strings.h"

#define DIGITS "0123456789"
#define MINUS "\u2212"
#define NO_BREAK_SPACE "\u00a0"
enum {
	LONGEST = 64
};

// If the text begins with a thousands separator and three digits, returns the separator's length.
// Otherwise returns 0.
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
	const char *whole = *text == '-' ? text + 1 : text;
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

// Copies the digits before the decimal mark, without thousands separators, and moves *text past
// them. Returns the end of the copy.
static char *copy_whole_part(const char **text, char decimal, char *to)
{
	size_t digits = strspn(*text, DIGITS);
	bool may_group = digits >= 1 && digits <= 3 && **text != '0';
	to = mempcpy(to, *text, digits);
	*text += digits;
	if (!may_group)
		return to;
	for (size_t mark = group_mark(*text, decimal); mark; mark = group_mark(*text, decimal)) {
		to = mempcpy(to, *text + mark, 3);
		*text += mark + 3;
	}
	return to;
}

bool figure_parse(const char *text, char decimal, double *value, const char **unit)
{
	if (decimal == '.' && classify_simple(text) != FIGURE_NONE) {
		*value = strtod(text, NULL);
		*unit = "";
		return true;
	}
	if (strlen(text) > LONGEST)
		return false;
	// The number is copied in the form that number_parse reads.
	char plain[LONGEST + 1];
	char *to = plain;
	bool is_bracketed = *text == '(' && ends_with(text, ")"); // as accountants write a loss
	if (*text == '-' || is_bracketed || starts_with(text, MINUS))
		*to++ = '-';
	if (starts_with(text, MINUS))
		text += strlen(MINUS);
	else if (*text == '-' || *text == '+' || is_bracketed)
		text++;
	to = copy_whole_part(&text, decimal, to);
	if (*text == decimal) {
		*to++ = '.';
		text++;
	}
	size_t length = strspn(text, DIGITS "eE+-");
	to = mempcpy(to, text, length);
	*to = '\0';
	text += length;
	if (is_bracketed && *text == ')')
		text++;
	if (starts_with(text, NO_BREAK_SPACE))
		text += strlen(NO_BREAK_SPACE);
	else if (*text == ' ')
		text++;
	*unit = text;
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
	double point_value, comma_value;
	const char *unit;
	bool with_point = figure_parse(text, '.', &point_value, &unit);
	bool with_comma = figure_parse(text, ',', &comma_value, &unit);
	if (!with_point && !with_comma)
		return FIGURE_NONE;
	if (with_point != with_comma)
		return with_point ? FIGURE_WITH_POINT : FIGURE_WITH_COMMA;
	if (point_value == comma_value)
		return FIGURE_PLAIN;
	return strchr(text, '.') ? FIGURE_POINT_IN_DOUBT : FIGURE_COMMA_IN_DOUBT;
}
