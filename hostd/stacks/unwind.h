// Unwinds a copy of a thread's stack with libunwind, reading the tables from the files themselves.
#pragma once

#include "hostd/arch/arch.h"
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

// What the registers hold in one frame, by their DWARF numbers. In a caller, those that a call need
// not preserve hold whatever the callee has left in them.
struct frame_registers {
	uint64_t values[ARCH_DWARF_REGISTERS];
	uint64_t unknown;    // a bit for each that is lost
	bool is_interrupted; // the frame is the innermost, or a signal's handler runs above it
};

void unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret);
// Also gives the registers of each of the frames.
void unwind_with_registers(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret,
			   struct frame_registers registers[UNWIND_DEEPEST]);
