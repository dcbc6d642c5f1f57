// Comparisons of readings, lines and aggregations. Their rows are separate values, each with a unit
// of its own, and not parts of one total. So they have no shares, and no test for sampling noise.
#pragma once

#include "cli/views/compare.h"

// Whether a view is one that compare_values is for.
bool compare_values_takes(const struct profile *profile);
// As compare_make.
struct error *compare_values(struct comparison *comparison, struct table *ret);
