// Sampling without perf events: the tracer interrupts threads that are running.
//
// Only a thread that is runnable and has used CPU time is interrupted. Its sample stands for the
// user-mode time since its last one, so the shares hold however often it is caught.
#pragma once

#include "hostd/collect/run.h"

// Asks for the samples that are due, and gives the time of the next round, or NEVER.
int64_t polling_tick(struct run *run);
void polling_on_sample(struct process *process, const Wire__Sample *sample);
