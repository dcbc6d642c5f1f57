// Keeps signals that a process ignores, such as SIGCHLD, from ending its threads' waits.
//
// The kernel throws such a signal away only if the thread that it is meant for is not traced.
// Otherwise it may wake any thread of the process. The woken thread then leaves epoll_wait with
// EINTR unseen, if it is not traced itself, or if another thread takes the signal first.
//
// So while a process is traced and such signals are likely, its shield is up: all of its threads
// are traced, and those that wait stop at their system calls, where waits.h restarts the call.
// The stops have a budget, so that a busy thread is hardly slowed.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct registers;
struct target;
struct tracee;

struct shield {
	bool is_up;
	int64_t signals_expected_until;
	int64_t tracing_expected_until;
	int64_t next_review;
	uint64_t reaped_faults; // at the last look; it grows with each child that has ended
	int stops_left;		// how many more stops of waiters are allowed before the next review
};

// The shield's knowledge of one thread.
struct shielded_thread {
	bool is_waiter; // the thread has been seen in a call that a signal would end
	bool has_left;	// the thread no longer stops at system calls
	unsigned stops; // at system calls, before the thread was known as a waiter
};

// Call when a thread is about to be traced, or has created a task. Raises the shield if the thread
// has children whose ends the process ignores.
void shield_consider_children(struct target *target, pid_t tid);
// Call before a thread is seized for a sample or for its system calls. Expects tracing to go on for
// a while, and considers the thread's children and those that have ended since the last call.
void shield_before_tracing(struct target *target, pid_t tid);
// A signal has ended the thread's wait. Raises the shield if the process ignores the signal.
void shield_consider_signal(const struct tracee *tracee, int signal);
// With all threads stopped: raises or lowers the shield to suit the new plans.
void shield_decide(struct target *target);
// Call regularly while the shield is up.
void shield_review(struct target *target);

// Whether the thread must stop at its system calls.
bool shield_covers(const struct tracee *tracee);
void shield_on_call(struct tracee *tracee, const struct registers *registers);
// Call before all threads of a stopped process are detached. Detaches those that have children, so
// that the kernel throws their SIGCHLD away by the time that the others wait again.
void shield_detach_parents(struct target *target);
