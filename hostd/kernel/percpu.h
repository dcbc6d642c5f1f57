// Sampling events on each CPU for each thread, which threads born later inherit. This misses no
// thread, but takes a descriptor for every pair of a thread and a CPU.
#pragma once

#include "base/clock.h"
#include "hostd/kernel/cpu_rings.h"

struct percpu {
	struct sampling how;
	struct ring_reader *rings; // which the events write to
	int *fds; // kept after a thread's end, since inherited events close with them
	size_t fd_count;
};

// Returns NULL, with errno set, if that many threads would take too many descriptors or the kernel
// refuses. `all_rings` is the host's list of the rings that processes share.
struct percpu *percpu_open(size_t threads, struct cpu_rings **all_rings,
			   const struct sampling *how);
// Returns 0, or an errno. A thread that has died is no failure.
int percpu_add_thread(struct percpu *events, pid_t tid);
void percpu_close(struct percpu *events);
