// Every thread's stack, now. Threads that wait are read as they are; the tracer interrupts the
// rest, each for a moment and none for the others' sake.
#pragma once

#include "hostd/agent/agent.h"

void survey_begin(struct agent *agent, const Wire__Message *request);
void survey_on_sample(struct agent *agent, const Wire__Sample *sample);
// Answers those that are complete or overdue, and gives the time at which the next will be.
int64_t survey_work(struct agent *agent, bool all);
