// Who waits for whom in a snapshot, and the cycles among them.
#pragma once

#include "cli/views/snapshot.h"

// One thing that one thread waits for.
struct wait {
	const struct snapshot_part *part;
	int32_t thread;
	json_t *content;	 // as the snapshot has it
	struct idset ranks;	 // that it waits for, if they are known
	bool is_unknown;	 // it may be for anyone
	bool is_matched;	 // the peer is in a call that fits it
	bool is_in_deadlock;	 // it is part of a cycle
	bool is_behind_deadlock; // it is for a thread that is in one, or waits for such a thread
};

struct waits {
	struct wait *items;
	size_t count;
};

// Whether the wait is for a "thread", a "rank", or another of the kinds in docs/format.md.
bool wait_is_for(const struct wait *wait, const char *kind);
// Whether it has the flag "mpi", "optional" or "moved".
bool wait_has(const struct wait *wait, const char *key);

struct waits wait_graph_analyse(const struct snapshot *snapshot);
bool waits_have_deadlock(const struct waits *waits);
void waits_clear(struct waits *waits);
#define cleanup_waits __attribute__((cleanup(waits_clear)))

// Marks the waits of the threads that have got on by the time of a later snapshot of the same
// processes. Those are no part of a deadlock.
void wait_graph_mark_moved(struct snapshot *snapshot, const struct snapshot *later);
