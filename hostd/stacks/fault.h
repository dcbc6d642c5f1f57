// Finds the fault that a crash began with. A handler that prints a backtrace and raises the signal
// again, as those of Open MPI and gfortran do, would otherwise get the blame.
#pragma once

#include "hostd/symbols/space.h"
#include "protocol/frame.h"

// The last of the faults is the signal that is about to be delivered. Returns the earliest one
// whose handler has led to that signal, or else the last. There must be at least one.
const Wire__Fault *fault_find_first(struct space *space, Wire__Fault *const *faults, size_t count);
