// Follows a process's threads as they come, go and change their names.
#pragma once

#include "hostd/collect/process.h"

// Lists the threads for the first time. Those known from an earlier attachment keep their numbers.
void threads_start(struct process *process);
// Drains the perf rings, adds the threads that are new, and removes those that have ended.
void threads_scan(struct process *process);
// Reads the names of all threads, or only of those that are likely to have a new one.
void threads_refresh_names(struct process *process, bool all);
void threads_rename(struct process *process, struct thread *thread, const char *name, int64_t time);
void threads_remove(struct process *process, struct thread *thread);
