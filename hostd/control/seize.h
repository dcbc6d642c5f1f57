// PTRACE_SEIZE that cannot wait for ever.
//
// The kernel makes PTRACE_SEIZE wait while the process execs, and an exec waits until the tracer
// has seen the other threads end. A tracer that went on waiting would leave the process stuck.
#pragma once

#include <sys/types.h>

// Call once in the tracer. It takes over SIGALRM.
void seize_init(void);
// Returns 0, or an errno. After EAGAIN, handle the process's stops before trying again.
int seize_thread(pid_t pid, pid_t tid, unsigned options);
