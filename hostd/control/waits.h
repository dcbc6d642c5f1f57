// Keeps stops invisible to threads that are blocked in a system call.
//
// The kernel restarts most calls after a stop, but epoll_wait and its kin fail with EINTR. Those
// are restarted here. That starts their timeout over, so a wait that is interrupted again and again
// would never time out: it is then followed to its end, and given its timeout's result when due.
#pragma once

#include "hostd/arch/arch.h"

struct tracee;
struct target;

struct wait {
	uint64_t pc, sp;
	unsigned interruptions; // in a row, of a call at that place
	int64_t resumed;
	int64_t gaps[2]; // how long it had been left alone before the last two
	bool followed;
	bool cut_short; // a followed call has returned EINTR, to be mended at the next stop
	int64_t deadline;
};

// At an interrupt or a signal: restarts a call that only the stop has ended.
void waits_mend(struct tracee *tracee, struct registers *registers);
void waits_note_resume(struct tracee *tracee);
// At the entry to or return from a system call of a followed thread.
void waits_on_call(struct tracee *tracee, const struct registers *registers);
void waits_check_deadlines(struct target *target);
void waits_forget(struct tracee *tracee);
