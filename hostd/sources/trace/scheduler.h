// The scheduler's switches of a process's threads onto and off CPUs, from perf events.
#pragma once

#include "hostd/kernel/percpu.h"
#include "hostd/sources/source.h"

// Sets *ret, for percpu_close, even on some failures: threads that could be followed stay so.
struct error *scheduler_open(const struct process *process, struct percpu **ret);
// Hands a RECORD_SWITCH to the collector.
void scheduler_emit(struct source *source, const struct percpu *switches, struct thread *thread,
		    const struct record *record, int64_t time);
