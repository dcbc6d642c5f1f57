// From the arguments of a view to the part of the page's address after the #.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

// The profile is NULL for the overview, and for expView -gui of a snapshot.
char *place_format(const struct invocation *call, const struct profile *profile);
// Returns the modifiers under which the Table tab shows the view, or NULL if another tab shows it.
char *place_table_name(const struct invocation *call, const struct profile *profile);
// Returns the items as they are typed after an option: quoted, and with commas.
char *place_join(const struct operands *items);
