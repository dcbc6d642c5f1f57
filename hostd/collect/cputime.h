// Threads' CPU time, as the kernel accounts it.
//
// Reading every thread's file is costly, and the process's own clock is not. So that clock comes
// first, then the threads that ran lately, and the rest only when those do not explain it.
#pragma once

#include "hostd/collect/process.h"

void cputime_start(struct process *process);
// Brings thread->runtime up to date, for threads that have just been listed. Gives the CPU time
// that the process has used in threads that ended before it could be read from them.
int64_t cputime_update(struct process *process, bool exact);
// The same for the threads that ran lately alone.
void cputime_update_active(struct process *process);
void cputime_read_thread(struct process *process, struct thread *thread);
// Counts the CPU time of a vfork child that ended without an exec as that of ended threads.
void cputime_add_guest(struct process *process, int64_t used);
// Takes the total of a process that has died, which includes freeing its memory.
void cputime_finish(struct process *process, int64_t total);
// Whether it has not run for some ticks, so that this one need not look at it.
bool cputime_is_idle(struct process *process);
