// The guardian: a process that is told of each patch before it is made, and lifts them all the
// moment that the tracer is gone.
#pragma once

#include "hostd/control/patch.h"

// False if the guardian is no longer there.
bool guardian_tell(int guardian, pid_t pid, int memory, const struct patch *patch);
// The process, or its image, has no patches any more.
void guardian_forget(int guardian, pid_t pid);
void guardian_run(int tracer);
