// Sampling events on each CPU for each thread, which threads born later inherit. This misses
// nothing, but takes a descriptor for every pair: where that is too many, it is not to be had.
#pragma once

#include "base/clock.h"
#include "hostd/kernel/ring.h"

struct percpu;

// NULL if it cannot be had for that many threads. The sharers are the processes that divide the
// budget for rings.
struct percpu *percpu_open(size_t threads, size_t sharers, const struct sampling *how);
int64_t percpu_lasts(const struct percpu *events);
// 0, or an errno. A thread that has died is no failure.
int percpu_add_thread(struct percpu *events, pid_t tid);
// A record's ring is its CPU's index.
void percpu_drain(struct percpu *events, void *owner, struct records *ret);
size_t percpu_ring_count(const struct percpu *events);
int percpu_cpu(const struct percpu *events, size_t ring);
void percpu_close(struct percpu *events);
