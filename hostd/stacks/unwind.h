// Unwinds a copy of a thread's stack, reading the tables from the files themselves. walk.h has the
// ways to step from one frame to the next.
#pragma once

#include "hostd/arch/arch.h"
#include "hostd/runtime/python.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

enum {
	UNWIND_DEEPEST = 1024
};

struct python_call {
	const char *function, *file; // these last as long as the agent
	int32_t line;
	uint32_t native_callers; // how many of the native frames are outside it
};

enum python_gap {
	PYTHON_GAP_NONE,
	PYTHON_GAP_UNREAD,
	PYTHON_GAP_TORN,
	PYTHON_GAP_FREED, // only a name is missing
};

// It is too large to be zeroed for each sample: call unwound_begin.
struct unwound {
	uint64_t addresses[UNWIND_DEEPEST]; // innermost first; a caller's lies within its call
	size_t count;
	bool is_whole;		 // the outermost frame is where the thread began
	bool has_switched;	 // to another stack: a goroutine's, or the one that a signal has
				 // interrupted
	uint64_t signal_context; // the address of that signal's, or 0
	struct python_call python[PYTHON_MOST_FRAMES]; // innermost first
	size_t python_count;
	enum python_gap python_gap;
};

// What the registers hold in one frame, by their DWARF numbers. In a caller, those that a call need
// not preserve hold whatever the callee has left in them.
struct frame_registers {
	uint64_t values[ARCH_DWARF_REGISTERS];
	uint64_t unknown;    // a bit for each that is lost
	bool is_interrupted; // the frame is the innermost, or a signal's handler runs above it
};

void unwound_begin(struct unwound *stack);
// Gives only the native frames.
void unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret);
// Also gives the registers of each of the frames.
void unwind_with_registers(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret,
			   struct frame_registers registers[UNWIND_DEEPEST]);
