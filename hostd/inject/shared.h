// Memory that the agent shares with a process, for the bodies of its hooks.
//
// The process maps the memory when the first body that names it is placed, and unmaps it after the
// last has been taken away. Its address there differs from the agent's, so store offsets and no
// pointers. The process can write anything into it: check every offset and count that is read.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct shared_memory {
	void *bytes; // zeroed, and aligned to a page. A page costs nothing until it is touched.
	size_t size;
	int id; // of the System V segment, which vanishes with the last process that maps it
};

struct error *shared_memory_new(pid_t pid, size_t size, struct shared_memory **ret);
// May be called while hooks that use the memory are still in place, but leave them out of all later
// plans.
void shared_memory_free(struct shared_memory *memory);
