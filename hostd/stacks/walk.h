// What the ways of stepping from a frame to its caller share. unwind.c chooses among them.
#pragma once

#include "hostd/stacks/unwind.h"

struct walk {
	struct space *space;
	const Wire__Snapshot *snapshot;
	const struct region *recent; // the last one read, where the next read is likely to be too
	// Where the cursor starts: at the snapshot, and again after each step that is not its own.
	struct frame_registers start;
	bool is_at_start;    // the cursor has not stepped since, and its pc is the frame's address
	size_t outside_hook; // how many frames belong to signal handlers, and not to a hook below
			     // them
	uint64_t last_sp;    // of the frame before the cursor's
};

enum step_result {
	STEP_FAILED,
	STEP_DONE,
	STEP_OUTERMOST, // the thread or the goroutine has begun with this frame
	STEP_NO_ENTRY,	// the cursor does not know the frame, and has not moved
};

// Reads the copy of the stack, the files' bytes, or the memory of a thread that is held.
bool walk_read(struct walk *walk, uint64_t address, uint64_t *ret);

// Gives the return address of a function that has saved nothing yet. `sp` is as at its entry.
bool walk_return_address(struct walk *walk, const struct frame_registers *frame, uint64_t sp,
			 uint64_t *ret);

// The cursor takes the steps that it knows. The build chooses cursor_libunwind.c, which reads
// .eh_frame, or cursor_signals.c, which leaves all but signals' frames to steps.c.
extern const bool cursor_reads_tables;
bool cursor_start(struct walk *walk);
enum step_result cursor_step(struct walk *walk);
// These two are for a cursor that has stepped.
bool cursor_register(int number, uint64_t *ret);
bool cursor_is_after_signal(void);

// steps.c, for the frames that the cursor does not know
// Turns the registers of the frame at that address into those of its caller, with the return
// address for a pc.
enum step_result steps_leave_frame(struct walk *walk, uint64_t address,
				   struct frame_registers *frame);

// go_steps.c
bool go_steps_find_function(const struct space *space, uint64_t address, struct go_function *ret);
// The same as steps_leave_frame, for the stack's last frame, which is of that function. If the
// function has left its goroutine's stack, this adds all further frames itself.
enum step_result go_steps_leave_frame(struct walk *walk, const struct go_function *function,
				      struct frame_registers *frame, struct unwound *stack);
