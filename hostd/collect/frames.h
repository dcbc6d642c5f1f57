// From addresses and call stacks to a journal's frames. Each function returns the innermost frame.
#pragma once

#include "hostd/collect/journal.h"
#include "hostd/stacks/stack.h"

// `caller` is a frame, or 0. With `in_stack`, inlined functions get frames of their own.
uint32_t frames_add_address(struct space *space, struct journal *journal, uint32_t caller,
			    uint64_t address, bool in_stack);
// Adds the function at the address under another name, and without its lines.
uint32_t frames_add_named(struct space *space, struct journal *journal, uint32_t caller,
			  uint64_t address, const char *name);
// A stack that does not reach its thread's entry begins with [truncated].
uint32_t frames_add_stack(struct space *space, struct journal *journal,
			  const struct unwound *stack);

enum frames_flags {
	FRAMES_SKIP_RUNTIME = 1, // leave out the C library's own frames at the inner end
	FRAMES_ONLY_WHOLE = 2,	 // return 0 for a stack that would lack frames
};

// Unwinds the snapshot, and adds its frames and then the kernel's. *gap is as from
// stack_describe_gap.
uint32_t frames_add_snapshot(struct space *space, struct journal *journal,
			     const Wire__Snapshot *snapshot, unsigned flags, const char **gap);
