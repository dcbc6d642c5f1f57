// From the arguments of a view to the part of the page's address after the #.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

// The profile is NULL for the overview.
char *place_format(const struct invocation *call, const struct profile *profile);
