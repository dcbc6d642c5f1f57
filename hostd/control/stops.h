// Turns what wait(2) reports into kinds of stop, and acts on each.
#pragma once

#include "hostd/control/target.h"

// Whether there were any.
bool stops_handle(struct tracer *tracer);
// Asks after each thread that is stopping, which is quicker than searching among all of them.
void stops_gather(struct target *target);
