// The frames of the thread that is being inspected, with their registers.
#pragma once

#include "hostd/inspect/term.h"
#include "hostd/stacks/unwind.h"

enum frame_kind {
	FRAME_OF_THREAD,
	FRAME_AT_HIT,	 // of a breakpoint or a hook: its registers are formulas
	FRAME_AT_RETURN, // of a hook: only the arguments' registers are left, as they were at entry
	FRAME_OF_GLOBALS, // has only a module
};

struct frame {
	enum frame_kind kind;
	const struct module *module; // NULL for generated code
	uint64_t address;	     // in the process; a caller's lies within its call
	struct frame_registers registers;
	const uint8_t *vectors; // the vector registers, or NULL
	Dwarf_Die *scopes;	// as from scopes_find
	size_t scope_count;
	const struct frame *caller;
};

// One call of a function. A frame has one, and another for each function that is inlined there.
struct activation {
	const struct frame *frame;
	// The function and then its blocks, outermost first. None without debug information.
	Dwarf_Die *scopes;
	size_t scope_count;
};

// Each of these replaces the inspector's frames and activations. The snapshot must outlast them.
void frames_of_thread(struct inspector *inspector, pid_t tid, const Wire__Snapshot *snapshot);
void frames_at_place(struct inspector *inspector, uint64_t address, enum frame_kind kind);
// Returns a frame in which a module's global variables can be evaluated.
const struct frame *frame_of_globals(struct inspector *inspector, const struct module *module);

// Returns the frame's address as its module's DWARF has it.
static inline uint64_t frame_pc(const struct frame *frame)
{
	return frame->address - frame->module->bias;
}

// Returns the address at which the frame's function is entered, as its module's DWARF has it.
uint64_t frame_entry(const struct frame *frame);
// Whether the thread stands at the first instruction of the frame's function.
bool frame_is_at_entry(const struct frame *frame);
// Reads a register by its DWARF number. Of a vector register, `half` picks the low or the high 64
// bits.
struct term frame_register(struct inspector *inspector, const struct frame *frame, unsigned number,
			   unsigned half);
