// Finds out what ptrace is allowed here, by trying it on idle processes of our own.
#pragma once

// Each gives 0, or the errno of the refusal.
int trial_trace_child(void);
int trial_trace_stranger(void);
