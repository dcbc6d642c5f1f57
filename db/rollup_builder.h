// Builds one collector's roll-ups from its records, a little behind their arrival.
//
// A block ends as soon as it has many times more records than sums. Roll-ups are therefore a small
// part of the file at any rate of data. A builder holds nothing that cannot be read from the file
// again, and must be discarded if a transaction that it took part in is rolled back.
#pragma once

#include "db/model.h"
#include "db/sql.h"

// A builder remembers the processes of this many threads, however many have come and gone.
enum {
	BUILDER_KNOWN_THREADS = 1 << 17
};

struct builder;

struct builder *builder_new(struct sql *sql, const struct collector *collector);
void builder_free(struct builder *builder);

// Must be told of every row that is added to the records, in the same transaction. A row that is
// too late for its block removes that block and all later ones, which are then built again.
void builder_note_record(struct builder *builder, struct sql *sql, int64_t slice, int64_t thread,
			 int64_t frame, const int64_t *values);
// Does an amount of work that is in proportion to the records noted since the last call. Returns
// whether work is left.
bool builder_advance(struct builder *builder, struct sql *sql);
