// Hardware breakpoints: a perf event for each thread and address, which signals that thread.
// No code is changed, other threads pay nothing, and the events end with the tracer.
#pragma once

#include <signal.h>

#include "hostd/arch/arch.h"

struct tracee;
struct target;

static inline bool trigger_equals(const struct trigger *a, const struct trigger *b)
{
	return a->address == b->address && a->length == b->length && a->sees_reads == b->sees_reads;
}

// One breakpoint or watchpoint of one thread.
struct slot {
	struct trigger trigger;
	int fd;
	uint64_t accounted; // hits seen as stops, plus those reported as missed
	uint64_t counted;   // hits that the event had counted at the last review
};

struct hardware {
	struct slot slots[ARCH_HARDWARE_SLOTS];
	size_t count;
	int signal;	       // that the breakpoints send, or 0 while there are none
	uint64_t signals_used; // all that were ever chosen, since one may still be queued
	bool blocks_signals;   // no harmless signal reaches the thread, so it always gets SIGSTOP
	int64_t mask_due;      // when to read the thread's signal mask again
};

// Tries a hardware breakpoint on the tracer itself. Returns 0, or an errno.
int hardware_check(uint64_t address);
// Returns 0, or an errno. A thread that has died is no failure.
int hardware_arm(struct tracee *tracee, uint64_t address);
void hardware_disarm(struct tracee *tracee, uint64_t address);
void hardware_disarm_all(struct tracee *tracee);
// Makes these the thread's triggers on data. Returns 0, or an errno.
int hardware_watch(struct tracee *tracee, const struct trigger *triggers, size_t count);
// Gives the triggers on data that have fired since the last call, and returns how many they are.
size_t hardware_take_fired(struct tracee *tracee, struct trigger *ret);
// Whether a signal for which hardware_sent holds comes from a trigger on data.
bool hardware_is_watch(const struct tracee *tracee, const siginfo_t *info);
// Whether the signal comes from one of the thread's breakpoints.
bool hardware_sent(const struct tracee *tracee, const siginfo_t *info);
// Counts a stop. Returns false if the thread has no breakpoint there any more, because the signal
// came late.
bool hardware_count_stop(struct tracee *tracee, uint64_t address);
// Compares the events' counters with the stops seen, and keeps each thread on the right signal.
void hardware_review(struct target *target);
// Arms the process's fuse while a breakpoint could send SIGSTOP, and otherwise disarms it.
void hardware_review_fuse(struct target *target);
