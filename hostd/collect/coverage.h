// Applies a run's rules to threads: opens and closes them in its sources, and tells the shell which
// threads are covered by which mechanism.
#pragma once

#include "hostd/collect/run.h"

// Call for a thread that is new or has a new name, and for each thread when the rules have changed.
void coverage_review(struct run *run, struct thread *thread, int64_t time);
// Closes the thread, and frees all that the run and its sources keep with it.
void coverage_forget(struct run *run, struct thread *thread);
// Tells the journal if the thread's coverage or its mechanism has changed.
void coverage_report(struct run *run, struct thread *thread, int64_t time);
