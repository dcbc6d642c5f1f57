// The members of a process's communicators, as ranks of MPI_COMM_WORLD.
#pragma once

#include <expsh/collector.h>

#include "base/hash.h"
#include "base/ranklist.h"

// From one member on, each is the one before plus a step.
struct stretch {
	int64_t first_index, first_rank, step;
};

struct communicator {
	int64_t key;
	int64_t size;
	int64_t own_index; // negative in an intercommunicator
	struct stretch *stretches;
	size_t stretch_count;
	struct strings others, later; // lists of ranks; empty until they are needed
	int64_t freed_at;	      // or 0
	UT_hash_handle hh;
};

struct communicators {
	struct communicator *table;
	int64_t swept_at;
};

// Takes a report of the hooks' programs.
void communicators_take(struct communicators *communicators, const struct expsh_event *event);
// Returns NULL for a key that has not been reported.
struct communicator *communicators_find(const struct communicators *communicators, int64_t key);
void communicators_clear(struct communicators *communicators);

// Returns a negative number for a process that is not in this one's world, and for an index that
// the communicator does not have.
int64_t communicator_rank(const struct communicator *communicator, int64_t index);
// Returns the ranks of the members other than this process, or of those that come after it.
const struct strings *communicator_partners(struct communicator *communicator, bool only_later);
