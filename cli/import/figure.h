// Numbers as spreadsheets write them: 1,234.5 or 1.234,5 or 1 234,5 %.
#pragma once

#include "base/error.h"

enum figure {
	FIGURE_NONE,	   // a text
	FIGURE_ABSENT,	   // n/a and its kin
	FIGURE_PLAIN,	   // the same with either decimal mark
	FIGURE_WITH_POINT, // the point can only be a decimal mark
	FIGURE_WITH_COMMA,
	FIGURE_POINT_IN_DOUBT, // 1.234
	FIGURE_COMMA_IN_DOUBT, // 1,234
	FIGURE_KINDS
};

enum figure figure_classify(const char *text);
// Reads a number that has the given decimal mark. *unit points to the rest of the text.
bool figure_parse(const char *text, char decimal, double *value, const char **unit);
