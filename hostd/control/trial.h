// Finds out what ptrace is allowed here, by trying it on idle processes of our own.
#pragma once

// The first traces a child, and the second a process that is no descendant. Each returns 0, or the
// errno of the refusal.
int trial_trace_child(void);
int trial_trace_stranger(void);
