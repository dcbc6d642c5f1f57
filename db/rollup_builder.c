// Builds one collector's roll-ups from its records.
#include "db/rollup_builder.h"

#include <sys/param.h>

#include "db/data.h"
#include "db/rollup_blocks.h"

enum {
	RECORDS_A_SUM = 32,  // a block ends when it has this many records for each of its sums
	BLOCK_OVERHEAD = 16, // in sums: added to those, so that no block is tiny
	LAG_IN_SLICES = 20,  // hosts deliver the records of one slice at different moments
	// One advance reads about this many records at most, and two more for each that was noted.
	BASIC_READS = 50000,
	READS_A_NOTED_RECORD = 2
};

// A place in the order of the records. Reading can stop within a slice, because a thousand hosts
// that begin to hold their rows together put millions of records into one.
struct position {
	int64_t slice, thread;
};

// The block that one roll-up is gathering.
struct open_block {
	struct rollup rollup;
	int64_t stored_end;   // where the last block in the file ends
	struct position next; // the sums have all records from stored_end up to here
	int64_t first_slice;  // of those records
	size_t record_count;
	struct sums sums;
};

struct known_thread {
	int64_t id, process;
};

struct builder {
	struct collector *collector;
	struct open_block blocks[ROLLUP_DETAILS];
	struct known_thread *threads; // a cache, indexed by the id modulo its size
	// Of the records that were noted since the last advance.
	size_t noted_count;
	int64_t earliest_noted;
};

struct record {
	struct position position;
	int64_t process, frame;
	const int64_t *values;
};

static struct position start_of(int64_t slice)
{
	return (struct position){ slice, INT64_MIN };
}

static bool is_before(struct position a, struct position b)
{
	if (a.slice != b.slice)
		return a.slice < b.slice;
	return a.thread < b.thread;
}

static void begin_block(struct open_block *block, int64_t stored_end)
{
	sums_clear(&block->sums);
	block->stored_end = stored_end;
	block->next = start_of(stored_end);
	block->first_slice = INT64_MAX;
	block->record_count = 0;
}

struct builder *builder_new(struct sql *sql, const struct collector *collector)
{
	struct builder *builder = NEW(struct builder, .collector = collector_copy_fields(collector),
				      .earliest_noted = INT64_MAX);
	builder->threads = xcalloc(BUILDER_KNOWN_THREADS, sizeof(*builder->threads));
	for (unsigned detail = 0; detail < ROLLUP_DETAILS; detail++) {
		struct open_block *block = &builder->blocks[detail];
		block->rollup = (struct rollup){ builder->collector, detail };
		block->sums.collector = builder->collector;
		begin_block(block, blocks_end(sql, &block->rollup, 0));
	}
	return builder;
}

void builder_free(struct builder *builder)
{
	array_each(block, builder->blocks, ROLLUP_DETAILS)
		sums_clear(&block->sums);
	free(builder->threads);
	collector_free(builder->collector);
	free(builder);
}

static int64_t find_process(struct builder *builder, struct sql *sql, int64_t thread)
{
	struct known_thread *known = &builder->threads[(uint64_t)thread % BUILDER_KNOWN_THREADS];
	if (known->id == thread)
		return known->process;
	known->id = thread;
	known->process =
		sql_run(sql, "SELECT process FROM threads WHERE id = ?", WITH(INT(thread)));
	return known->process;
}

static bool has_too_many_sums(const struct open_block *block)
{
	return block->sums.count > ROLLUP_MOST_SUMS;
}

static void add_record(struct open_block *block, const struct record *record)
{
	block->first_slice = MIN(block->first_slice, record->position.slice);
	block->record_count++;
	if (has_too_many_sums(block)) // the block will be stored without any
		return;
	unsigned detail = block->rollup.detail;
	int64_t row[SUM_MOST_CELLS];
	row[SUM_OWNER] = detail & ROLLUP_BY_THREAD ? record->position.thread : record->process;
	row[SUM_FRAME] = detail & ROLLUP_BY_FRAME ? record->frame : 0;
	memcpy(row + SUM_FIELDS, record->values,
	       block->rollup.collector->field_count * sizeof(*row));
	sums_add(&block->sums, row);
}

void builder_note_record(struct builder *builder, struct sql *sql, int64_t slice, int64_t thread,
			 int64_t frame, const int64_t *values)
{
	struct record record = { .position = { slice, thread }, .frame = frame, .values = values };
	builder->noted_count++;
	builder->earliest_noted = MIN(builder->earliest_noted, slice);
	array_each(block, builder->blocks, ROLLUP_DETAILS) {
		if (slice < block->stored_end) {
			blocks_remove_from(sql, &block->rollup, slice);
			begin_block(block, blocks_end(sql, &block->rollup, 0));
		} else if (is_before(record.position, block->next)) {
			record.process = find_process(builder, sql, thread);
			add_record(block, &record);
		}
	}
}

static bool is_full(const struct open_block *block)
{
	return block->record_count >= RECORDS_A_SUM * (block->sums.count + BLOCK_OVERHEAD) ||
	       has_too_many_sums(block);
}

// Call when all records up to the end of this slice have been read.
static void finish_slice(struct builder *builder, struct sql *sql, int64_t slice)
{
	array_each(block, builder->blocks, ROLLUP_DETAILS) {
		if (slice < block->next.slice)
			continue;
		block->next = start_of(slice + 1);
		if (!is_full(block))
			continue;
		struct slices slices = { block->first_slice, slice + 1 };
		blocks_append(sql, &block->rollup, slices, &block->sums);
		begin_block(block, slices.end);
	}
}

// Call when all records before this position have been read, and no more will be for now.
static void stop_at(struct builder *builder, struct position position)
{
	array_each(block, builder->blocks, ROLLUP_DETAILS)
		if (is_before(block->next, position))
			block->next = position;
}

static struct position position_of(sqlite3_stmt *row)
{
	return (struct position){ sql_int(row, 0), sql_int(row, 1) };
}

static void read_record(struct builder *builder, struct sql *sql, struct position position,
			sqlite3_stmt *row)
{
	int64_t values[EXPSH_MAX_FIELDS];
	for (size_t i = 0; i < builder->collector->field_count; i++)
		values[i] = sql_int(row, (int)(data_leading_columns(TABLE_RECORDS) + i));
	struct record record = { .position = position,
				 .process = find_process(builder, sql, position.thread),
				 .frame = sql_int(row, 2),
				 .values = values };
	array_each(block, builder->blocks, ROLLUP_DETAILS)
		if (!is_before(position, block->next))
			add_record(block, &record);
}

// Reads about `most` records at most. Returns whether any are left before the end.
static bool read_records(struct builder *builder, struct sql *sql, struct position first,
			 int64_t end_slice, size_t most)
{
	cleanup_free char *text = data_select_records_from(builder->collector);
	sqlite3_stmt *row =
		sql_query(sql, text, WITH(INT(first.slice), INT(first.thread), INT(end_slice)));
	size_t count = 0;
	struct position last = first;
	for (; sql_next(sql, row); count++) {
		struct position position = position_of(row);
		if (count && position.slice != last.slice)
			finish_slice(builder, sql, last.slice);
		if (count >= most && is_before(last, position)) {
			stop_at(builder, position);
			sqlite3_reset(row);
			return true;
		}
		read_record(builder, sql, position, row);
		last = position;
	}
	if (count)
		finish_slice(builder, sql, last.slice);
	return false;
}

// Returns the slice before which more records are unlikely, unless late data is coming in.
static int64_t find_settled_end(const struct builder *builder, struct sql *sql)
{
	cleanup_free char *text =
		xasprintf("SELECT max(slice) - ? FROM records_%u", builder->collector->id);
	return sql_run(sql, text, WITH(INT(LAG_IN_SLICES)));
}

static struct position find_first_unread(const struct builder *builder)
{
	struct position first = builder->blocks[0].next;
	array_each(block, builder->blocks, ROLLUP_DETAILS)
		if (is_before(block->next, first))
			first = block->next;
	return first;
}

bool builder_advance(struct builder *builder, struct sql *sql)
{
	size_t most = BASIC_READS + READS_A_NOTED_RECORD * builder->noted_count;
	int64_t end_slice = find_settled_end(builder, sql);
	// More late data is likely to follow, and would remove any blocks beyond this point.
	bool has_late_data = builder->earliest_noted < end_slice;
	if (has_late_data)
		end_slice = builder->earliest_noted;
	builder->noted_count = 0;
	builder->earliest_noted = INT64_MAX;
	bool has_unread = read_records(builder, sql, find_first_unread(builder), end_slice, most);
	return has_unread || has_late_data;
}
