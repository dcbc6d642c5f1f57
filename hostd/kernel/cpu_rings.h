// A ring on each CPU, shared by all processes on the host that are sampled in the same way. A
// user's locked memory grows with the CPUs and not with the processes, so the rings must too.
#pragma once

#include "hostd/kernel/ring.h"

// One of those who share the rings. It gets the records of the events that it has connected.
struct ring_reader;
struct cpu_rings;

// `all` is the host's list of such rings. Returns NULL, with errno set, if the kernel refuses.
struct ring_reader *cpu_rings_join(struct cpu_rings **all, const struct sampling *how);
void cpu_rings_leave(struct ring_reader *reader);

size_t cpu_rings_count(const struct ring_reader *reader);
// Returns the number of the CPU whose ring has this index.
int cpu_rings_cpu(const struct ring_reader *reader, size_t index);
// Has a perf event on that CPU write to the ring. Returns 0 or an errno.
int cpu_rings_connect(struct ring_reader *reader, size_t index, int event);
// Returns the shortest time in which samples are expected to fill one of the rings.
int64_t cpu_rings_fill_time(const struct ring_reader *reader);
// Appends the reader's records, each with its ring's index. Those of other readers are kept for
// them.
void cpu_rings_drain(struct ring_reader *reader, void *owner, struct records *ret);
