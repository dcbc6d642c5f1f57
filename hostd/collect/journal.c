// What one experiment has gathered on this host since its last batch.
#include "hostd/collect/journal.h"

#include "base/aggregate.h"

struct frame {
	struct new_frame key;
	uint32_t id;
	UT_hash_handle hh;
};

struct row {
	struct row_key {
		int64_t slice, collector, thread, frame;
	} key;
	UT_hash_handle hh;
	size_t count;
	int64_t values[];
};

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

uint32_t journal_frame(struct journal *journal, struct object *object, uint64_t offset)
{
	struct new_frame key = { object, offset };
	struct frame *frame;
	HASH_FIND(hh, journal->frames, &key, sizeof(key), frame);
	if (!frame) {
		frame = NEW(struct frame, .key = key, .id = HASH_COUNT(journal->frames) + 1);
		HASH_ADD(hh, journal->frames, key, sizeof(key), frame);
		array_push(journal->new_frames.items, journal->new_frames.count, key);
	}
	return frame->id;
}

void journal_add(struct journal *journal, const struct entry *entry)
{
	struct row_key key = { slice_of(journal, entry->time), entry->collector, entry->thread,
			       entry->frame };
	if (journal->congested && key.slice > journal->congested_slice) {
		key.slice = journal->congested_slice;
		journal_note_loss(
			journal, entry->collector, entry->process,
			"records were given an earlier time, as the link could not keep up", 1);
	}
	struct row *row;
	HASH_FIND(hh, journal->rows, &key, sizeof(key), row);
	if (row) {
		for (size_t i = 0; i < row->count; i++)
			row->values[i] = aggregate_combine(entry->fields[i].aggregate,
							   row->values[i], entry->values[i].i);
		return;
	}
	size_t count = 0;
	while (entry->fields[count].name)
		count++;
	row = xcalloc(1, sizeof(*row) + count * sizeof(*row->values));
	row->key = key;
	row->count = count;
	for (size_t i = 0; i < count; i++)
		row->values[i] = entry->values[i].i;
	HASH_ADD(hh, journal->rows, key, sizeof(key), row);
}

void journal_note_loss(struct journal *journal, uint32_t collector, uint32_t process,
		       const char *reason, int64_t count)
{
	Wire__Batch *batch = journal_batch(journal);
	array_each(each, batch->losses, batch->n_losses) {
		Wire__Loss *loss = *each;
		if (loss->collector == collector && loss->process == process &&
		    !strcmp(loss->reason, reason)) {
			loss->count += count;
			return;
		}
	}
	array_push(batch->losses, batch->n_losses,
		   NEW_BODY(Loss, loss, .collector = collector, .process = process,
			    .reason = xstrdup(reason), .count = count));
}

void journal_set_congested(struct journal *journal, bool congested)
{
	if (congested && !journal->congested)
		journal->congested_slice = slice_of(journal, clock_now());
	journal->congested = congested;
}

static void put_in_batch(Wire__Batch *batch, const struct row *row)
{
	Wire__Rows *rows = NULL;
	array_each(each, batch->rows, batch->n_rows)
		if ((*each)->collector == row->key.collector)
			rows = *each;
	if (!rows) {
		rows = NEW_BODY(Rows, rows, .collector = row->key.collector, .fields = row->count);
		array_push(batch->rows, batch->n_rows, rows);
	}
	array_push(rows->cells, rows->n_cells, row->key.slice);
	array_push(rows->cells, rows->n_cells, row->key.thread);
	array_push(rows->cells, rows->n_cells, row->key.frame);
	array_each(value, row->values, row->count)
		array_push(rows->cells, rows->n_cells, *value);
}

Wire__Batch *journal_take(struct journal *journal, bool everything, struct new_frames *frames)
{
	int64_t now = clock_now();
	hash_each(row, journal->rows) {
		if (!everything && row->key.slice >= slice_of(journal, now))
			continue;
		put_in_batch(journal_batch(journal), row);
		HASH_DEL(journal->rows, row);
		free(row);
	}
	if (!journal->batch)
		return NULL;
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
}
