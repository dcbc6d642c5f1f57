// Watchpoints: the processor traps after a write to a variable, and the tracer compares the
// variable's bytes with those that it saw last.
//
// Every thread that could write to the variable is armed, so that the old value is right. Only a
// chosen thread's change stops the application.
#pragma once

#include "hostd/control/target.h"

// With all threads stopped: arms them for all experiments' watchpoints, and for no others.
void watchpoints_apply(struct target *target);
// Arms a new thread. Returns false if it has no room.
bool watchpoints_arm_thread(struct tracee *tracee);
// Handles a thread's stop just after it has touched a watched address.
void watchpoints_on_trap(struct tracee *tracee);
// Whether one of the breakpoint's variables has this address.
bool watchpoints_cover(const Wire__Breakpoint *breakpoint, uint64_t address);
// Ends the watches of the thread's local variables.
void watchpoints_on_thread_end(struct tracee *tracee);
// Says how a watchpoint is set.
void watchpoints_describe(const Wire__Breakpoint *breakpoint, const struct breakpoint_state *state,
			  Wire__Placement *ret);
