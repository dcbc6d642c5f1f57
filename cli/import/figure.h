// Numbers as spreadsheets write them: 1,234.5 or 1.234,5 or 1 234,5 %.
#pragma once

#include "base/error.h"

enum figure {
	FIGURE_NONE,   // a text
	FIGURE_ABSENT, // n/a and its kin
	FIGURE_PLAIN,
	FIGURE_WITH_POINT, // as its decimal mark, for certain
	FIGURE_WITH_COMMA,
	FIGURE_POINT_IN_DOUBT, // 1.234
	FIGURE_COMMA_IN_DOUBT, // 1,234
};

enum figure figure_classify(const char *text);
// With that decimal mark. The unit is the rest of the text.
bool figure_parse(const char *text, char decimal, double *value, const char **unit);
