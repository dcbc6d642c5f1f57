// Counts how often a thread returns to an address, by a hardware breakpoint that neither stops nor
// signals it. That tells a call which hangs from one that is made over and over.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Gives the count since the first call for this thread and address. Returns false if the kernel
// will not count.
bool returns_count(pid_t tid, uint64_t address, uint64_t *ret);

// Gives the thread's debug register back.
void returns_forget(pid_t tid);

// Does so for the threads that nobody has asked about for a while, and returns when to call again.
int64_t returns_expire(void);
