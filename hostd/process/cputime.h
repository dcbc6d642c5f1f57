// Threads' CPU time, as the kernel accounts it.
//
// Reading every thread's file is costly, and reading the process's CPU clock is not. The clock is
// therefore read first, then the threads that ran lately, and the other threads only if the clock
// has grown by more than those explain.
//
// On a host with tickless CPUs, the kernel's figures stand still for up to a second while a thread
// runs. There all threads are read, and one that has not left its CPU is charged the time since.
#pragma once

#include "hostd/process/process.h"

void cputime_start(struct process *process);
// Brings each thread's runtime up to date. Call just after listing the threads. Returns the CPU
// time that the process has used in threads that ended before it could be read from them.
int64_t cputime_update(struct process *process, bool exact);
// Brings the runtime up to date only for the threads that ran lately.
void cputime_update_active(struct process *process);
void cputime_read_thread(struct process *process, struct thread *thread);
// Counts the CPU time of a vfork child that ended without an exec as that of ended threads.
void cputime_add_guest(struct process *process, int64_t used);
// Takes the total of a process that has died, which includes the time for freeing its memory.
void cputime_finish(struct process *process, int64_t total);
// Call once a tick. Returns whether the tick may skip the process, as it has not run for a while.
bool cputime_is_idle(struct process *process);
