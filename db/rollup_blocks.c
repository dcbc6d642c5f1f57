// Roll-ups as the file keeps them.
#include "db/rollup_blocks.h"

#include <sys/param.h>

#include "db/schema.h"

enum {
	BLOCKS_MERGED = 16 // into one of the next tier
};

enum {
	COLUMN_FIRST,
	COLUMN_END,
	COLUMN_HAS_SUMS,
	COLUMN_SUMS
};

bool blocks_exist(struct sql *sql, const struct collector *collector)
{
	cleanup_free char *name = xasprintf("rollups_%u", collector->id);
	return sql_has_table(sql, name);
}

static void create_table(struct sql *sql, const struct collector *collector)
{
	// Release 0.1.0 must refuse the file, as it would add records and leave the blocks stale.
	schema_upgrade(sql);
	cleanup_free char *text =
		xasprintf("CREATE TABLE rollups_%u(detail INTEGER, tier INTEGER,\n"
			  "  first_slice INTEGER, end_slice INTEGER, sums BLOB,\n"
			  "  UNIQUE(detail, tier, end_slice))",
			  collector->id);
	sql_script(sql, text);
}

static int64_t find_end(struct sql *sql, const struct rollup *rollup, int tier)
{
	cleanup_free char *text = xasprintf(
		"SELECT ifnull(max(end_slice), ?) FROM rollups_%u WHERE detail = ? AND tier = ?",
		rollup->collector->id);
	return sql_run(sql, text, WITH(INT(INT64_MIN), INT(rollup->detail), INT(tier)));
}

int64_t blocks_end(struct sql *sql, const struct rollup *rollup, int tier)
{
	return blocks_exist(sql, rollup->collector) ? find_end(sql, rollup, tier) : INT64_MIN;
}

sqlite3_stmt *blocks_select(struct sql *sql, const struct rollup *rollup, int tier,
			    struct slices within)
{
	cleanup_free char *text = xasprintf(
		"SELECT first_slice, end_slice, typeof(sums) = 'blob', sums FROM rollups_%u "
		"WHERE detail = ?1 AND tier = ?2 AND end_slice > ?3 AND end_slice <= ?4 "
		"AND first_slice >= ?3 AND first_slice < end_slice ORDER BY end_slice",
		rollup->collector->id);
	return sql_query(sql, text,
			 WITH(INT(rollup->detail), INT(tier), INT(within.first), INT(within.end)));
}

struct slices block_slices(sqlite3_stmt *row)
{
	return (struct slices){ sql_int(row, COLUMN_FIRST), sql_int(row, COLUMN_END) };
}

bool block_has_sums(sqlite3_stmt *row)
{
	return sql_int(row, COLUMN_HAS_SUMS);
}

struct encoded_sums block_sums(sqlite3_stmt *row)
{
	const uint8_t *bytes = sqlite3_column_blob(row, COLUMN_SUMS);
	if (!bytes)
		return (struct encoded_sums){ 0 };
	return (struct encoded_sums){ bytes, bytes + sqlite3_column_bytes(row, COLUMN_SUMS) };
}

bool block_next_sum(struct sql *sql, const struct rollup *rollup, struct encoded_sums *encoded,
		    int64_t *sum)
{
	if (encoded->next == encoded->end)
		return false;
	if (sums_decode(encoded, rollup->collector, sum))
		return true;
	sql_fail_as_damaged(sql, "a block of a roll-up is cut short");
	return false;
}

// With NULL or too many sums, the block only marks its slices as dealt with.
static void insert(struct sql *sql, const struct rollup *rollup, int tier, struct slices slices,
		   const struct sums *sums)
{
	cleanup_buffer struct buffer bytes = { 0 };
	struct value encoded = { 0 };
	if (sums && sums->count <= ROLLUP_MOST_SUMS) {
		sums_encode(sums, &bytes);
		encoded = BLOB(buffer_text(&bytes), bytes.size);
	}
	cleanup_free char *text =
		xasprintf("INSERT INTO rollups_%u VALUES(?, ?, ?, ?, ?)", rollup->collector->id);
	sql_run(sql, text,
		WITH(INT(rollup->detail), INT(tier), INT(slices.first), INT(slices.end), encoded));
}

// Merges the blocks of a tier that the next tier lacks, if there are enough. Returns whether it
// did.
static bool merge_tier(struct sql *sql, const struct rollup *rollup, int tier)
{
	int64_t merged_end = find_end(sql, rollup, tier + 1);
	cleanup_free char *text = xasprintf(
		"SELECT count(*) FROM rollups_%u WHERE detail = ? AND tier = ? AND end_slice > ?",
		rollup->collector->id);
	if (sql_run(sql, text, WITH(INT(rollup->detail), INT(tier), INT(merged_end))) <
	    BLOCKS_MERGED)
		return false;

	cleanup_sums struct sums sums = { .collector = rollup->collector };
	struct slices slices = { INT64_MAX, INT64_MIN };
	bool is_complete = true;
	sqlite3_stmt *row =
		blocks_select(sql, rollup, tier, (struct slices){ merged_end, INT64_MAX });
	while (sql_next(sql, row)) {
		slices.first = MIN(slices.first, block_slices(row).first);
		slices.end = block_slices(row).end;
		if (!block_has_sums(row) || sums.count > ROLLUP_MOST_SUMS)
			is_complete = false;
		struct encoded_sums encoded = block_sums(row);
		int64_t sum[SUM_MOST_CELLS];
		while (is_complete && block_next_sum(sql, rollup, &encoded, sum))
			sums_add(&sums, sum);
	}
	insert(sql, rollup, tier + 1, slices, is_complete ? &sums : NULL);
	return true;
}

void blocks_append(struct sql *sql, const struct rollup *rollup, struct slices slices,
		   const struct sums *sums)
{
	if (!blocks_exist(sql, rollup->collector))
		create_table(sql, rollup->collector);
	insert(sql, rollup, 0, slices, sums);
	for (int tier = 0; tier + 1 < ROLLUP_TIERS; tier++)
		if (!merge_tier(sql, rollup, tier))
			break;
}

void blocks_remove_from(struct sql *sql, const struct rollup *rollup, int64_t slice)
{
	cleanup_free char *text =
		xasprintf("DELETE FROM rollups_%u WHERE detail = ? AND tier = ? AND end_slice > ?",
			  rollup->collector->id);
	for (int tier = 0; tier < ROLLUP_TIERS; tier++)
		sql_run(sql, text, WITH(INT(rollup->detail), INT(tier), INT(slice)));
}
