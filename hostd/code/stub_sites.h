// Where the tracer may put the stub: the few instructions with which it has one of the
// application's threads make system calls, such as those that map the hooks' memory.
#pragma once

#include "hostd/symbols/space.h"

// The rest of the page in which a file's code ends is mapped, and is never run. Returns the stub's
// address there, or 0 if the region has no such room.
uint64_t stub_site_after_code(const struct region *region);
// Whether the pc is in such a site, or in that of an arena.
bool stub_sites_hold(const struct space *space, uint64_t pc);
