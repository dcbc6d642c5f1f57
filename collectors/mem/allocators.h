// The hooks on the functions that allocate and free memory.
//
// Each sampled block gets an id, which the process keeps under the block's address. A free takes
// that id out before the allocator can hand the address to another thread, so reports can be
// matched in whatever order they arrive.
#pragma once

#include <expsh/collector.h>

// The keys of a report. Its value is the new block's size.
enum {
	KEY_FREED,     // the id of a block that is gone, or 0
	KEY_ALLOCATED, // the id of a new block, or 0
	KEY_WEIGHT,    // the bytes that the new block stands for
};

int allocators_hook(struct expsh_run *run, int64_t sample_bytes);
