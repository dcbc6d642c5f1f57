// The guardian: a process that is told of each patch before it is made, and lifts them all the
// moment that the tracer is gone. It likewise clears debug registers, and lowers the semaphores
// that the agent leaves raised.
#pragma once

#include "hostd/control/patch.h"
#include "hostd/control/semaphore.h"

// Call before planting a patch. Returns false if the guardian is no longer there.
bool guardian_tell(int guardian, pid_t pid, int memory, const struct patch *patch);
// Call once the process has no patches any more, or has a new image.
void guardian_forget(int guardian, pid_t pid);

// Says whether the process's threads may have debug registers that ptrace has set. Returns false if
// the guardian is no longer there.
bool guardian_tell_debug_registers(int guardian, pid_t pid, bool has_some);
// For the agent, on its own socket: says that the agent has added 1 to a semaphore, or is about to
// take that back.
void guardian_tell_semaphore(int guardian, const struct semaphore *semaphore);
void guardian_forget_semaphore(int guardian, const struct semaphore *semaphore);

// Returns when both sockets have been closed.
void guardian_run(int tracer, int agent);
