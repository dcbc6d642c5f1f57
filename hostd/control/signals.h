// The application's own signals: breakpoints on them, and crashes.
//
// A thread is held in the stop at which its signal is about to be delivered. That stop's report is
// never consumed, so the kernel delivers the signal even if the tracer dies.
#pragma once

#include "protocol/frame.h"

struct target;
struct tracee;

enum {
	REMEMBERED_FAULTS = 4
};

struct thread_signals {
	int held; // the signal that the thread is held before, or 0
	// The latest faults that have gone to handlers, oldest first; and while the thread is held,
	// that signal last.
	Wire__Fault **faults;
	size_t fault_count;
	bool is_reexecuted; // the held signal would come again if the thread ran on without it
};

// A process that waits for the agent before a signal ends it.
struct crash {
	struct tracee *tracee; // NULL if there is none
	bool is_reported;
};

// Call when a signal is about to be delivered. Returns whether the thread is now held.
bool signals_on_delivery(struct tracee *tracee, int signal);
// Ends the hold, and returns the signal, which is the caller's to deliver; or 0.
int signals_take_held(struct tracee *tracee);
// With all threads stopped: tells the agent of a crash that it has yet to hear of.
void signals_report_crash(struct target *target);
// Call when the agent has given the last answer that a thread has waited for.
void signals_on_answer(struct tracee *tracee);
void signals_forget(struct tracee *tracee);
