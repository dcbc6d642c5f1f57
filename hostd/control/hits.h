// Handles a thread's arrival at a breakpoint: runs hooks, tests conditions, and pauses experiments.
#pragma once

#include "hostd/control/tracee.h"

// Leaves the thread stopped. Returns false if the thread has gone.
bool hits_on_trap(struct tracee *tracee, bool is_software);
