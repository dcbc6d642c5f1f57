// The variables of an object, by address.
#pragma once

#include "hostd/symbols/space.h"

// Returns the name of the variable or the function at an address in a process, or NULL. A place
// within a large variable is "table+4096", and a function is "solve (solver.c:120)".
char *variables_name_address(const struct space *space, uint64_t address);
