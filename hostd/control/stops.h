// Turns what wait(2) reports into kinds of stop, and acts on each.
#pragma once

#include "hostd/control/target.h"

// Handles the reports that are waiting, and returns whether there were any.
bool stops_handle(struct tracer *tracer);
// Handles the reports of the threads that are stopping. Waiting for each by its id is quicker than
// having the kernel search all threads.
void stops_gather(struct target *target);
