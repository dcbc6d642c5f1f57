// What one experiment has gathered on this host since its last batch.
#include "hostd/collect/journal.h"

#include "base/aggregate.h"

struct frame {
	struct new_frame key;
	uint32_t id;
	UT_hash_handle hh;
};

enum {
	MOST_FRAMES = 100000,
	SLICES_A_SECOND = SECOND / SLICE
};

// The number of rows that one collector has in one process. A tally of none is freed.
struct tally {
	struct tally_key {
		uint32_t collector, process;
	} key;
	size_t rows;
	UT_hash_handle hh;
};

struct row {
	struct row_key {
		int64_t slice, collector, thread, frame, fields[EXPSH_MAX_KEYS];
	} key;
	UT_hash_handle hh;
	struct tally *tally;
	size_t count;
	int64_t values[];
};

// Each record looks up a row and a frame or two. Their keys consist of whole 64-bit words, for
// which this is several times faster than uthash's own function, which reads bytes.
static unsigned hash_words(const void *key, size_t size)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = 0;
	for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
		uint64_t word;
		memcpy(&word, (const char *)key + offset, sizeof(word));
		hash = (hash ^ word) * golden_ratio;
		hash ^= hash >> 32;
	}
	return (hash * golden_ratio) >> 32;
}

int64_t journal_time(const struct journal *journal, int64_t time)
{
	return time - *journal->clock_offset;
}

static int64_t slice_of(const struct journal *journal, int64_t time)
{
	return MAX(journal_time(journal, time) - journal->origin, 0) / SLICE;
}

Wire__Batch *journal_batch(struct journal *journal)
{
	if (!journal->batch)
		journal->batch = NEW_BODY(Batch, batch);
	return journal->batch;
}

uint32_t journal_frame(struct journal *journal, const struct new_frame *key)
{
	struct frame *frame;
	unsigned hash = hash_words(key, sizeof(*key));
	HASH_FIND_BYHASHVALUE(hh, journal->frames, key, sizeof(*key), hash, frame);
	if (frame)
		return frame->id;
	// An interpreter keeps making new stacks, so the table is emptied at a limit. A frame that
	// is forgotten is merely sent again.
	if (HASH_COUNT(journal->frames) == MOST_FRAMES)
		hash_free(journal->frames, free);
	frame = NEW(struct frame, .key = *key, .id = ++journal->frame_count);
	HASH_ADD_BYHASHVALUE(hh, journal->frames, key, sizeof(*key), hash, frame);
	array_push(journal->new_frames.items, journal->new_frames.count, *key);
	return frame->id;
}

bool journal_has(const struct journal *journal, const Wire__Stamp *stamp)
{
	if (!stamp || stamp->thread < 1 || stamp->thread > journal->thread_count)
		return false;
	return stamp->frame <= journal->frame_count && stamp->time >= 0 &&
	       stamp->time <= clock_now();
}

size_t journal_row_count(const struct journal *journal)
{
	return HASH_COUNT(journal->rows);
}

static struct tally *find_tally(const struct journal *journal, struct tally_key key)
{
	struct tally *tally;
	HASH_FIND(hh, journal->tallies, &key, sizeof(key), tally);
	return tally;
}

size_t journal_row_count_of(const struct journal *journal, uint32_t collector, uint32_t process)
{
	const struct tally *tally = find_tally(journal, (struct tally_key){ collector, process });
	return tally ? tally->rows : 0;
}

static struct tally *count_row(struct journal *journal, const struct entry *entry)
{
	struct tally_key key = { entry->collector, entry->process };
	struct tally *tally = find_tally(journal, key);
	if (!tally) {
		tally = NEW(struct tally, .key = key);
		HASH_ADD(hh, journal->tallies, key, sizeof(key), tally);
	}
	tally->rows++;
	return tally;
}

static void remove_row(struct journal *journal, struct row *row)
{
	struct tally *tally = row->tally;
	tally->rows--;
	if (!tally->rows) {
		HASH_DEL(journal->tallies, tally);
		free(tally);
	}
	HASH_DEL(journal->rows, row);
	free(row);
}

// Returns the greatest power of two that is not above the value; 0 for 0, and -1 for less.
static int64_t bucket_of(int64_t value)
{
	if (value <= 0)
		return MAX(value, -1);
	return INT64_C(1) << (63 - __builtin_clzll(value));
}

// Returns the slice that the budget and the least grain give to a record of this time.
static int64_t coarse_slice(struct journal *journal, int64_t time)
{
	int64_t own = slice_of(journal, time);
	int64_t slice = own;
	if (journal_is_holding(journal)) {
		slice = MIN(slice, journal->held.first);
		journal->held.last = MAX(journal->held.last, own);
	}
	if (journal->least_grain > SLICE)
		slice -= slice % (journal->least_grain / SLICE);
	if (slice < own)
		journal->grain = MAX(journal->grain, (own - slice + 1) * SLICE);
	return slice;
}

// While the link or the shell is behind, records share fewer time slices, and so fewer rows.
static int64_t choose_slice(struct journal *journal, const struct entry *entry)
{
	int64_t slice = coarse_slice(journal, entry->stamp->time);
	if (journal->congested && slice > journal->congested_slice) {
		slice = journal->congested_slice;
		journal_note_loss(
			journal, entry->collector, entry->process,
			"records were given an earlier time, as the link could not keep up", 1);
	}
	if (journal->coarseness > 1 && slice % journal->coarseness) {
		slice -= slice % journal->coarseness;
		journal_note_loss(journal, entry->collector, entry->process,
				  "records were summed over coarser time slices, as the shell "
				  "could not keep up",
				  1);
	}
	return slice;
}

void journal_add(struct journal *journal, const struct entry *entry)
{
	Wire__Field *const *fields = entry->description->fields;
	size_t count = entry->description->n_fields;
	struct row_key key = {
		.slice = choose_slice(journal, entry),
		.collector = entry->collector,
		.thread = entry->stamp->thread,
		.frame = entry->stamp->frame,
	};
	int64_t values[EXPSH_MAX_FIELDS] = { 0 };
	size_t keys = 0;
	for (size_t i = 0; i < count; i++) {
		values[i] = entry->values[i];
		if (fields[i]->aggregate == EXPSH_BUCKET)
			values[i] = bucket_of(values[i]);
		if (aggregate_is_key(fields[i]->aggregate))
			key.fields[keys++] = values[i];
	}
	struct row *row;
	unsigned hash = hash_words(&key, sizeof(key));
	HASH_FIND_BYHASHVALUE(hh, journal->rows, &key, sizeof(key), hash, row);
	if (row) {
		for (size_t i = 0; i < count; i++)
			row->values[i] =
				aggregate_combine(fields[i]->aggregate, row->values[i], values[i]);
		return;
	}
	row = xcalloc(1, sizeof(*row) + count * sizeof(*values));
	row->key = key;
	row->tally = count_row(journal, entry);
	row->count = count;
	memcpy(row->values, values, count * sizeof(*values));
	HASH_ADD_BYHASHVALUE(hh, journal->rows, key, sizeof(key), hash, row);
}

static void put_in_batch(Wire__Batch *batch, bool singly, const struct row_key *key,
			 const int64_t *values, size_t count)
{
	Wire__Rows *rows = NULL;
	array_each(each, batch->rows, batch->n_rows)
		if ((*each)->collector == key->collector && (*each)->singly == singly)
			rows = *each;
	if (!rows) {
		rows = NEW_BODY(Rows, rows, .collector = key->collector, .fields = count,
				.singly = singly);
		array_push(batch->rows, batch->n_rows, rows);
	}
	array_push(rows->cells, rows->n_cells, key->slice);
	array_push(rows->cells, rows->n_cells, key->thread);
	array_push(rows->cells, rows->n_cells, key->frame);
	array_each(value, values, count)
		array_push(rows->cells, rows->n_cells, *value);
}

void journal_add_singly(struct journal *journal, const struct entry *entry)
{
	const Wire__Stamp *stamp = entry->stamp;
	// A single record has its time in nanoseconds where a sum has its slice.
	struct row_key key = {
		.slice = MAX(journal_time(journal, stamp->time) - journal->origin, 0),
		.collector = entry->collector,
		.thread = stamp->thread,
		.frame = stamp->frame,
	};
	put_in_batch(journal_batch(journal), true, &key, entry->values,
		     entry->description->n_fields);
}

Wire__Loss *journal_note_loss(struct journal *journal, uint32_t collector, uint32_t process,
			      const char *reason, int64_t count)
{
	Wire__Batch *batch = journal_batch(journal);
	array_each(each, batch->losses, batch->n_losses) {
		Wire__Loss *loss = *each;
		if (loss->collector == collector && loss->process == process &&
		    !strcmp(loss->reason, reason)) {
			loss->count += count;
			return loss;
		}
	}
	return *array_push(batch->losses, batch->n_losses,
			   NEW_BODY(Loss, loss, .collector = collector, .process = process,
				    .reason = xstrdup(reason), .count = count));
}

void journal_set_congested(struct journal *journal, bool congested)
{
	if (congested && !journal->congested)
		journal->congested_slice = slice_of(journal, clock_now());
	journal->congested = congested;
}

bool journal_is_strained(const struct journal *journal)
{
	return journal->congested || journal->coarseness > 1;
}

bool journal_is_holding(const struct journal *journal)
{
	return journal->budget.held_since != 0;
}

// Returns for how many slices a row gets records, from its own on.
static int64_t slices_to_fill(const struct journal *journal)
{
	int64_t slices = MAX(journal->coarseness, 1);
	if (journal_row_count(journal) < MOST_HELD_ROWS)
		slices = MAX(slices, journal->least_grain / SLICE);
	return slices;
}

// Returns the slice under which a row is sent. The sums of a long hold count at its middle, which
// halves their error in time. Hosts that begin to hold together then also fill different slices, in
// order, as the shell's roll-ups need. Rows from just before the hold go along.
static int64_t slice_to_send(const struct journal *journal, int64_t slice)
{
	const struct held_slices *held = &journal->held;
	if (!journal_is_holding(journal) || journal->least_grain > SLICE)
		return slice;
	if (held->last - held->first < SLICES_A_SECOND || slice < held->first - SLICES_A_SECOND)
		return slice;
	return (held->first + held->last) / 2;
}

// Moves rows into the batch, and returns how many.
static size_t take_rows(struct journal *journal, bool filling_too, int64_t now)
{
	int64_t last_finished = slice_of(journal, now) - slices_to_fill(journal);
	size_t count = 0;
	hash_each(row, journal->rows) {
		if (row->key.slice > last_finished && !filling_too)
			continue;
		struct row_key key = row->key;
		key.slice = slice_to_send(journal, key.slice);
		put_in_batch(journal_batch(journal), false, &key, row->values, row->count);
		remove_row(journal, row);
		count++;
	}
	if (count) {
		journal->batch->grain = journal->grain;
		journal->grain = 0;
	}
	return count;
}

static void take_allowed_rows(struct journal *journal, enum journal_extent extent, int64_t now)
{
	struct row_budget *budget = &journal->budget;
	if (extent == TAKE_EVERYTHING) {
		if (journal_is_holding(journal))
			journal_batch(journal)->is_over_budget = true;
		take_rows(journal, true, now);
		row_budget_restart(budget, now);
	} else if (row_budget_admit(budget, journal_row_count(journal), now)) {
		bool filling_too = extent == TAKE_WITHIN_BUDGET;
		size_t count = take_rows(journal, filling_too, now);
		row_budget_spend(budget, count, now);
	}
}

Wire__Batch *journal_take(struct journal *journal, enum journal_extent extent,
			  struct new_frames *frames)
{
	const struct row_budget *budget = &journal->budget;
	int64_t now = clock_now();
	int64_t held_before = budget->held_since;
	take_allowed_rows(journal, extent, now);
	if (budget->held_since != held_before) {
		journal->held.first = slice_of(journal, now);
		journal->held.last = journal->held.first;
		journal_batch(journal); // the shell must hear of the change
	}
	if (!journal->batch)
		return NULL;
	if (journal_is_holding(journal)) {
		journal->batch->held_since = journal_time(journal, budget->held_since);
		journal->batch->held_rows = journal_row_count(journal);
	}
	journal->batch->time = journal_time(journal, now);
	*frames = journal->new_frames;
	journal->new_frames = (struct new_frames){ 0 };
	return take_ptr(journal->batch);
}

void journal_clear(struct journal *journal)
{
	message_free(journal->batch);
	free(journal->new_frames.items);
	hash_free(journal->frames, free);
	hash_free(journal->rows, free);
	hash_free(journal->tallies, free);
	labels_clear(&journal->labels);
}
