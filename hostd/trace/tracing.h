// The trace collector: finds a process's trace points, switches their classes on, and records their
// events, and those of the scheduler.
#pragma once

#include "hostd/collect/run.h"
#include "hostd/symbols/locate.h"

extern const struct engine tracing_engine;

// These do nothing for a run of another collector.
// A program or library may just have begun, and waits.
void tracing_search(struct run *run);
// Records what circular buffers hold.
void tracing_take_kept(struct run *run);
// Where a launched program should wait for tracing_search.
void tracing_plan(struct run *run, struct sites *ret);
void tracing_drain(struct run *run, struct records *ret);
void tracing_on_switch(struct run *run, struct thread *thread, const struct record *made,
		       int64_t time);
