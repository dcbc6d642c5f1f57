// The tracer's state, and its loop.
//
// Requests only change what is wanted. target_advance then moves each process towards that, one
// stop at a time, and a request is answered when its processes have got there.
#pragma once

#include "hostd/channel/channel.h"
#include "hostd/control/control.h"

// An experiment that holds its processes paused.
struct pause {
	uint32_t experiment;
	int64_t deadline;
};

// A thread that dying.c has let go, and whose end has yet to be handled.
struct early_end {
	pid_t tid;
	int status;
};

struct tracer {
	struct channel agent;
	int guardian;
	struct inheritance *inheritance;
	struct target *targets; // by pid
	struct tracee *tracees; // by tid
	struct pause *pauses;
	size_t pause_count;
	struct waiter *waiters;
	size_t waiter_count;
	struct loan *loans;
	size_t loan_count;
	size_t held_at_signals; // threads
	bool has_coarse_exec_lock;
	struct early_end *early_ends;
	size_t early_end_count;
	int64_t passed_at;     // when a thread that will soon stop again was last resumed
	int64_t heartbeat_due; // unless the shell is heard from by then, the application is let go
	int64_t alarm;	       // the earliest time at which something is due
};

void tracer_run(int agent, int guardian, struct inheritance *inheritance);
// Makes the loop wake no later than that.
void tracer_wake_at(struct tracer *tracer, int64_t time);
// Whether the time has come. If not, the loop will wake for it.
bool tracer_is_due(struct tracer *tracer, int64_t time);
