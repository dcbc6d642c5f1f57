// From the arguments of a view to the part of the page's address after the #.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

// The profile is NULL for the overview, and for expView -gui of a snapshot.
char *place_format(const struct invocation *call, const struct profile *profile);
// Returns the modifiers under which the Table tab shows the view, or NULL if another tab shows it.
char *place_table_name(const struct invocation *call, const struct profile *profile);
// Returns the name of a view that is about several collectors at once, or NULL for any other.
const char *place_joint_view(const struct profile *profile);
// Returns the items of -m, apart from those for which the view's tab stands. The caller frees the
// array, whose texts are the call's.
struct operands place_list_metrics(const struct invocation *call, const struct profile *profile);
// Returns the items as they are typed after an option: quoted, and with commas.
char *place_join(const struct operands *items);
