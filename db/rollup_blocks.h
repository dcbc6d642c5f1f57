// Roll-ups as the file keeps them: a collector's records, summed over blocks of time slices.
//
// The blocks of tier 0 are made of records, and those of each higher tier of blocks of the tier
// below. A block has all the records of its slices. Any slice may lack a block, and its records
// must then be read. See docs/format.md.
#pragma once

#include "db/data.h"
#include "db/rollup_sums.h"
#include "db/sql.h"

// A collector has a roll-up for each combination of these, which is called its detail. All
// roll-ups keep processes and the values of key fields apart.
enum {
	ROLLUP_BY_THREAD = 1,
	ROLLUP_BY_FRAME = 2,
	ROLLUP_DETAILS = 4 // the number of combinations
};

enum {
	ROLLUP_TIERS = 6,
	ROLLUP_MOST_SUMS = 1 << 18 // a block that would have more is stored with none
};

struct rollup {
	const struct collector *collector;
	unsigned detail;
};

bool blocks_exist(struct sql *sql, const struct collector *collector);
// Returns the slice at which the last block of a tier ends, or INT64_MIN if the tier has none.
int64_t blocks_end(struct sql *sql, const struct rollup *rollup, int tier);

// Appends a block to tier 0, and any blocks of higher tiers that it completes.
void blocks_append(struct sql *sql, const struct rollup *rollup, struct slices slices,
		   const struct sums *sums);
// Removes the blocks of all tiers that have this slice or a later one.
void blocks_remove_from(struct sql *sql, const struct rollup *rollup, int64_t slice);

// Selects the blocks of a tier that lie within the slices, in order. The table must exist. Step
// through them with sql_next, and pass each row to the functions below.
sqlite3_stmt *blocks_select(struct sql *sql, const struct rollup *rollup, int tier,
			    struct slices within);
struct slices block_slices(sqlite3_stmt *row);
bool block_has_sums(sqlite3_stmt *row);
// Valid until the next step.
struct encoded_sums block_sums(sqlite3_stmt *row);
// Takes the block's next sum, and returns false after the last. Damage is a failure of `sql`.
bool block_next_sum(struct sql *sql, const struct rollup *rollup, struct encoded_sums *encoded,
		    int64_t *sum);
