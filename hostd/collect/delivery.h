// Takes events from a run's sources, gives each its place in the code, and hands it to the
// collector.
#pragma once

#include "hostd/collect/run.h"

extern const struct sink delivery_sink;

// The event's stamp needs the time, and gets a frame unless it has one.
void run_deliver(struct run *run, struct thread *thread, Wire__Event *event);
// Hands the collector an event that belongs to no thread: a WAKE or a FLUSH.
void run_deliver_for_host(struct run *run, Wire__Event__Kind kind);
