// The perf events of a hooked thread, one for each site, and the rings in which they record its
// hits. Uprobes and hardware events share this.
#pragma once

#include "hostd/sources/hooks/hooks.h"

// A site that cannot be hooked is reported as a loss.
void call_rings_open(struct hooks *hooks, struct thread *thread);
// Hits that have not been drained are lost.
void call_rings_close(struct hooks *hooks, struct thread *thread);
void call_rings_drain(struct hooks *hooks, struct thread *thread, struct records *ret);
void call_rings_on_record(struct hooks *hooks, struct thread *thread, const struct record *record,
			  int64_t time);
