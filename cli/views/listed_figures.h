// The figures that a collector's view lists after its semicolon: fields, and formulas over them.
#pragma once

#include "cli/views/profile.h"

// Reads the list of the profile's view, if it has one. Call it after -m has been applied.
struct error *listed_figures_choose(struct profile *profile);
// Returns whether the view shows the field. One that lists nothing shows all.
bool listed_figures_have(const struct profile *profile, size_t field);
// Adds a column for each formula that has a value for the totals.
void listed_figures_add_columns(const struct profile *profile, const struct result *result,
				struct table *table);
void listed_figures_set(json_t *row, const struct profile *profile, const int64_t *values);
