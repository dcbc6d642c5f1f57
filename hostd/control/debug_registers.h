// Watchpoints where perf events cannot serve: ptrace writes the processor's debug registers.
//
// These outlive the tracer, and a hit without one ends the process with SIGTRAP. They are therefore
// cleared whenever the process is paused, and the guardian clears them if the tracer is killed.
#pragma once

#include <signal.h>

#include "base/error.h"
#include "hostd/control/hardware.h"

struct debug_registers {
	struct trigger triggers[ARCH_HARDWARE_SLOTS];
	size_t count;
	struct passing passing;
	bool is_stale; // the thread does not have these triggers
	bool is_set;   // the thread has some
};

// Tells the guardian of the process. Call before the first debug_registers_want.
struct error *debug_registers_begin(struct target *target);
// Call once the process's threads have gone, or have a new image.
void debug_registers_end(struct target *target);
// Returns 0, or ENOSPC if the processor has too few.
int debug_registers_want(struct tracee *tracee, const struct trigger *triggers, size_t count);
// These two need a thread that is stopped. The first gives it the triggers that are wanted. The
// second takes them out until the first is called again.
void debug_registers_load(struct tracee *tracee);
void debug_registers_lift(struct tracee *tracee);
// Whether the signal comes from a debug register.
bool debug_registers_sent(const struct tracee *tracee, const siginfo_t *info);
// Gives the triggers that have caused the thread's stop, and returns how many they are.
size_t debug_registers_take_fired(struct tracee *tracee, struct trigger *ret);
// For the guardian: clears the debug registers of all of a process's threads.
void debug_registers_rescue(pid_t pid);
