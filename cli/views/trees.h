// The views that follow calls: down from the outermost frames, up from the innermost, and both ways
// from one function.
#pragma once

#include "cli/views/profile.h"

void trees_fill(const struct profile *profile, struct result *result, struct table *table);
void trees_fill_butterfly(const struct profile *profile, struct result *result,
			  struct table *table);
