// Keeps stops invisible to threads that are blocked in a system call.
//
// The kernel restarts most calls after a stop. Two kinds need help:
// - epoll_wait and its kin fail with EINTR.
// - Sleeps, poll and futex waits go on through restart_syscall, which a seccomp filter may punish
//   with death. A user may not read a thread's filter, so every filter is taken to be such a one.
//
// Both kinds are made again from the start, and their timeout starts over. A wait that is
// interrupted again and again would then never time out, so it is followed to its end: it gets its
// timeout's result when that is due, or is no longer interrupted if the timeout cannot be read.
#pragma once

#include "hostd/arch/arch.h"

struct tracee;
struct target;

struct wait {
	uint64_t pc, sp;	// where the call was made
	unsigned interruptions; // in a row, of a call at that place
	int64_t resumed;	// when the thread was last resumed
	int64_t gaps[2];	// how long it had been left alone before each of the last two
				// interruptions
	bool followed;		// the thread stays traced until the call ends
	bool cut_short;	 // the call has returned as interrupted, to be restarted at the next stop
	bool is_rewound; // as arch_call_is_rewound had it at the last stop
	bool awaits_handler; // it stays traced until its next stop, since a handler may end the
			     // call
	int64_t deadline;    // of a followed call; NEVER if its timeout cannot be read
	struct registers at_entry; // of a followed call
};

// At an interrupt or a signal: restarts a call that only the stop has ended. Returns whether the
// thread was in such a call.
bool waits_restart(struct tracee *tracee, struct registers *registers);
// Call after waits_restart, at a signal. If a handler is to run, a rewound call fails with EINTR.
void waits_on_signal(struct tracee *tracee, struct registers *registers, int signal);
// Call before a held thread is let go. A signal may have come meanwhile.
void waits_look_for_handler(struct tracee *tracee);
void waits_note_resume(struct tracee *tracee);
// At the entry to or return from a system call.
void waits_on_call(struct tracee *tracee, const struct registers *registers);
// Whether the thread is in a call whose timeout only the kernel knows. Such a thread is as good as
// stopped without an interrupt, because it stops when the call returns.
bool waits_must_not_be_interrupted(const struct tracee *tracee);
void waits_check_deadlines(struct target *target);
void waits_forget(struct tracee *tracee);
