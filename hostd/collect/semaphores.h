// Some markers are reached only while a number in the program's data is not 0. Raising it is the
// one write that probes make to that data. If the agent dies first, the program merely goes on
// working out the marker's arguments. Raises those of the sites that are 0, and adds them to the
// list.
#pragma once

#include "hostd/symbols/lines.h"
#include "protocol/frame.h"

struct error *semaphores_raise(pid_t pid, const Wire__Breakpoint *located,
			       struct addresses *raised);
// The sites must be fresh, so that nothing is written where a library has gone.
void semaphores_lower(pid_t pid, const Wire__Breakpoint *located, const struct addresses *raised);
