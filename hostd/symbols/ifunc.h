// The function that an IFUNC has chosen in a process.
#pragma once

#include "hostd/symbols/space.h"

// Returns the function's address, as found in a slot that the dynamic loader has filled; or 0 if
// there is no such slot yet. No code is run. `home` is the symbol's region, whose object must be
// locked.
uint64_t ifunc_resolve(const struct space *space, const struct region *home,
		       const struct symbol *symbol);
