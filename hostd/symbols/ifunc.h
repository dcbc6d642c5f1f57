// The function that an IFUNC has chosen in a process.
#pragma once

#include "hostd/symbols/space.h"

// No code is run for this: the answer is in a slot that the dynamic loader has filled. 0 if none
// has been. The region's object must be locked.
uint64_t ifunc_resolve(const struct space *space, const struct region *home,
		       const struct symbol *symbol);
