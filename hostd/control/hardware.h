// Hardware breakpoints: a perf event for each thread and address, which signals that thread.
// No code is changed, other threads pay nothing, and the events end with the tracer.
#pragma once

#include <signal.h>

#include "hostd/arch/arch.h"

struct tracee;
struct target;

struct slot {
	uint64_t address;
	int fd;
	uint64_t accounted; // stops seen, and misses reported
	uint64_t counted;   // by the event, at the last review
};

struct hardware {
	struct slot slots[ARCH_HARDWARE_SLOTS];
	size_t count;
	int signal;
	uint64_t signals_used; // ever, from bit 0: one may still be queued
	bool blocks_signals;
	int64_t mask_due; // when to look at its signal mask again
};

// Whether there are hardware breakpoints at all: 0, or an errno.
int hardware_check(uint64_t address);
// 0, or an errno. A thread that has died is no failure.
int hardware_arm(struct tracee *tracee, uint64_t address);
void hardware_disarm(struct tracee *tracee, uint64_t address);
void hardware_disarm_all(struct tracee *tracee);
bool hardware_sent(const struct tracee *tracee, const siginfo_t *info);
// Counts a stop. False if the thread has no breakpoint there: the signal came late.
bool hardware_count_stop(struct tracee *tracee, uint64_t address);
// Compares the events' counters with the stops seen, and keeps each thread on the right signal.
void hardware_review(struct target *target);
void hardware_review_fuse(struct target *target);
