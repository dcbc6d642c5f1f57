// Every thread's stack, now. Threads that wait are read through /proc. The tracer interrupts the
// others, each by itself and for a moment.
#pragma once

#include "hostd/agent/agent.h"

void stack_dump_begin(struct agent *agent, const Wire__Message *request);
void stack_dump_on_sample(struct agent *agent, const Wire__Sample *sample);
// Answers the requests that are complete or overdue, or all. Returns the next deadline.
int64_t stack_dump_work(struct agent *agent, bool all);
