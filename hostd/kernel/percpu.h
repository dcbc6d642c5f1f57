// Sampling events on each CPU for each thread, which threads born later inherit. This misses no
// thread, but takes a descriptor for every pair of a thread and a CPU.
#pragma once

#include "base/clock.h"
#include "hostd/kernel/ring.h"

struct percpu;

// Returns NULL if that many threads would take too many descriptors, or the kernel refuses.
// `sharers` is the number of processes that divide the memory budget for rings.
struct percpu *percpu_open(size_t threads, size_t sharers, const struct sampling *how);
// Returns the shortest time in which samples can fill one of the rings.
int64_t percpu_lasts(const struct percpu *events);
// Returns 0, or an errno. A thread that has died is no failure.
int percpu_add_thread(struct percpu *events, pid_t tid);
// Sets each record's `ring` to an index that percpu_cpu turns into the CPU's number.
void percpu_drain(struct percpu *events, void *owner, struct records *ret);
size_t percpu_ring_count(const struct percpu *events);
int percpu_cpu(const struct percpu *events, size_t ring);
void percpu_close(struct percpu *events);
