// Figures with their units, for people.
#pragma once

#include "cli/views/table.h"

// "12.3 ms", "4 KiB", "1500"
char *units_format(enum column_kind kind, double value);
// The same with a sign.
char *units_format_change(enum column_kind kind, double value);
// A metric's value in its unit, which may be a rate. Seconds a second are shown in percent.
char *units_describe(const char *unit, double value);
