// Finds out what ptrace is allowed here, without touching the application.
#pragma once

#include <sys/types.h>

// Returns 0 if our tracer should be able to trace the thread, or else the errno that it would get.
int trial_trace_thread(pid_t pid, pid_t tid);

// These try an idle process of our own: a child, and one that is no descendant. Each returns 0, or
// the errno of the refusal.
int trial_trace_child(void);
int trial_trace_stranger(void);
