// Code that a program has copied from its file to other memory at the same addresses, as is done
// to get huge pages.
#pragma once

#include "hostd/symbols/space.h"

// If the mapping is such a copy, gives the region that file's object and offset. `all` has all of
// the process's mappings, and is filled first if it is empty. If it is NULL, only a file whose code
// has been known at those addresses is recognized.
void moved_code_recognize(const struct space *space, const struct mapping *mapping,
			  struct maps *all, struct region *region);
