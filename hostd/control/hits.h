// Handles a thread's arrival at a breakpoint: runs hooks, tests conditions, and pauses experiments.
#pragma once

#include "hostd/control/target.h"

// Leaves the thread stopped. Returns false if the thread has gone.
bool hits_on_trap(struct tracee *tracee, bool is_software);
// The same for a thread that waits at a jump. The registers are those that it had at the point.
void hits_on_jump(struct tracee *tracee, const struct registers *registers);
// Handles a signal or a change that a breakpoint is for. If the thread is chosen and the condition
// with that index holds, this completes the hit, pauses the experiment and returns true.
bool hits_on_event(const struct tracee *tracee, const struct interest *interest, size_t index,
		   size_t condition, const struct registers *registers, Wire__Hit *hit);
