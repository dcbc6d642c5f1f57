// Handles a thread's arrival at a breakpoint: runs hooks, tests conditions, and pauses experiments.
#pragma once

#include "hostd/control/tracee.h"

// Leaves the thread stopped. Returns false if the thread has gone.
bool hits_on_trap(struct tracee *tracee, bool is_software);
// The same for a thread that waits at a jump. The registers are those that it had at the point.
void hits_on_jump(struct tracee *tracee, const struct registers *registers);
