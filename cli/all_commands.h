// The table of all commands. The build generates it from the descriptors in cli/commands/.
#pragma once

#include "cli/shell/command.h"

// In the order of the descriptors' positions. Ends with NULL.
extern const struct command *const all_commands[];
