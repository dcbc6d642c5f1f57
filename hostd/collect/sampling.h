// Gets a run its samples from the cheapest source that the host allows, and accounts for the CPU
// time that they miss.
//
// In order: per-CPU perf events, which later threads inherit; a perf event and a ring for each
// thread; interrupts by the tracer. Whatever the source, a thread's samples and its unsampled time
// add up to what the kernel has charged it.
#pragma once

#include "hostd/collect/run.h"

// After a change of rules, before they are applied to the threads.
void sampling_choose_sources(struct run *run);
// Gives a source to each thread that needs one.
void sampling_cover_newcomers(struct run *run);
// Call after the process's threads have been listed and the newcomers covered.
void sampling_note_scan(struct run *run);
// An error if threads are to be sampled and none can be.
struct error *sampling_check_any(struct run *run);
void sampling_close(struct run *run);
// NULL until the thread has a source.
const char *sampling_mechanism(const struct cover *cover);
// How often the rings must be drained.
int64_t sampling_drain_interval(const struct run *run);

void sampling_begin(struct cover *cover, const struct thread *thread, int64_t time);
void sampling_end(struct cover *cover, struct thread *thread);
void sampling_drain(struct run *run, struct records *ret);
void sampling_on_record(struct run *run, struct thread *thread, const struct record *record,
			int64_t time);
// Counts a sample, from any source.
void sampling_take(struct cover *cover, struct thread *thread, int64_t time, uint64_t address,
		   Wire__Snapshot *snapshot, int64_t cpu_time);
// The thread gets no samples. sampling_name_refused tells the user of all such, and why.
void sampling_refuse(struct cover *cover, const struct thread *thread, const char *why);
void sampling_name_refused(struct run *run);

// Emits unsampled time: all of it, or what is too large or too old to carry further.
void sampling_settle(struct run *run, bool exact);
// How much of the CPU time that ended threads took along is this run's unsampled time.
int64_t sampling_share_departed(struct run *run, int64_t departed);
