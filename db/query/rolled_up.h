// Answers as much of a query's span as it can from the blocks of a roll-up.
#pragma once

#include "db/query/query.h"
#include "db/rollup_blocks.h"

struct slice_ranges {
	struct slices *items; // in order, and apart
	size_t count;
};

struct rolled_up_request {
	struct rollup rollup;
	struct slices span;
	int64_t step; // in slices, from the span's start: no block may cross one. 0 for no steps.
	// Gets each sum of the blocks that are used, and the first slice of its block.
	void (*take)(void *context, struct sql *sql, int64_t slice, const int64_t *sum);
	void *context;
	const atomic_bool *cancelled;
};

// Uses the largest blocks that fit. `rest` gets the slices whose records are still to be read, and
// the caller frees its items.
struct error *rolled_up_read(struct store *store, const struct rolled_up_request *request,
			     struct slice_ranges *rest);
