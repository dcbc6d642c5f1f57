// Unwinds a copy of a thread's stack with libunwind, reading the tables from the files themselves.
#pragma once

#include "hostd/symbols/space.h"
#include "protocol/frame.h"

enum {
	UNWIND_DEEPEST = 1024
};

struct unwound {
	uint64_t addresses[UNWIND_DEEPEST]; // innermost first; a caller's lies within its call
	size_t count;
	bool is_whole; // the outermost frame is where the thread began
};

void unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret);
