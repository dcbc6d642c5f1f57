// Figures with their units, for people.
#pragma once

#include "cli/views/tables/table.h"

// Returns a text such as "12.3 ms", "4 KiB", "1500"
char *units_format(enum column_kind kind, double value);
// Like units_format, with a plus sign before a positive value.
char *units_format_change(enum column_kind kind, double value);
// Formats a metric's value in its unit, which may be a rate. Seconds a second are shown in percent.
char *units_describe(const char *unit, double value);
