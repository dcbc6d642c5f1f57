// Reads one of the snapshots that db/snapshots.h has kept.
#pragma once

#include "db/query/query.h"

struct stored_snapshot {
	// The times of all snapshots, since the first data or the first snapshot.
	int64_t *times;
	size_t count;
	size_t chosen; // an index
	struct stored_part {
		uint32_t process;
		char *content;
	} * parts;
	size_t part_count;
};

// Reads the latest snapshot in the query's span. It has no parts if there is none.
struct error *snapshot_read(struct store *store, const struct query *query,
			    struct stored_snapshot *ret);
void stored_snapshot_clear(struct stored_snapshot *snapshot);
