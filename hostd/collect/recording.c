// A collector's records, on their way into the journal.
#include "hostd/collect/recording.h"

#include "base/aggregate.h"

enum {
	MOST_ROWS = 200000
};

// The last readings of one thread's, or the host's, counters for one instance.
struct last_counters {
	int64_t key[1 + EXPSH_MAX_KEYS];
	int64_t values[EXPSH_MAX_FIELDS];
	UT_hash_handle hh;
};

struct recording {
	struct last_counters *readings;
	int64_t second, singles;
	bool flooded;
};

// Gives whether the record says anything: one of counters that have not moved does not.
static bool take_growth(struct recording *recording, const Wire__Description *description,
			const Wire__Stamp *stamp, int64_t *values)
{
	int64_t key[1 + EXPSH_MAX_KEYS] = { stamp->thread };
	size_t keys = 0, counters = 0;
	for (size_t i = 0; i < description->n_fields; i++) {
		counters += description->fields[i]->aggregate == EXPSH_COUNTER;
		if (aggregate_is_key(description->fields[i]->aggregate))
			key[++keys] = values[i];
	}
	if (!counters)
		return true;
	struct last_counters *last;
	HASH_FIND(hh, recording->readings, key, sizeof(key), last);
	bool is_first = !last || stamp->first,
	     matters = is_first || keys + counters < description->n_fields;
	if (!last) {
		last = NEW(struct last_counters, 0);
		memcpy(last->key, key, sizeof(key));
		HASH_ADD(hh, recording->readings, key, sizeof(key), last);
	}
	for (size_t i = 0; i < description->n_fields; i++) {
		int64_t reading = values[i];
		if (description->fields[i]->aggregate != EXPSH_COUNTER)
			continue;
		// One that has gone down has started again from nothing.
		values[i] = is_first ? 0
			    : reading < last->values[i]
				    ? reading
				    : (int64_t)((uint64_t)reading - last->values[i]);
		last->values[i] = reading;
		matters |= values[i] != 0;
	}
	if (stamp->last) {
		HASH_DEL(recording->readings, last);
		free(last);
	}
	return matters;
}

void recording_note_dropped(struct run *run, int64_t count)
{
	run_note_loss(run,
		      "single events were dropped, past the limit of 10,000 a second or of what "
		      "could be written; the totals count them",
		      count)
		->singly = true;
}

static void keep_singly(struct run *run, const struct entry *entry)
{
	struct recording *recording = run->recording;
	int64_t second = entry->stamp->time / SECOND;
	if (second > recording->second) {
		recording->second = second;
		recording->singles = 0;
	}
	if (recording->singles++ < EXPSH_TRACE_RATE && !journal_is_strained(run->process->journal))
		journal_add_singly(run->process->journal, entry);
	else
		recording_note_dropped(run, 1);
}

// Only the run's own rows count: the journal also holds those of other collectors and processes.
static bool has_too_many_rows(const struct run *run)
{
	const struct process *process = run->process;
	size_t rows = journal_row_count_of(process->journal, run->wanted->id, process->id);
	return rows > MOST_ROWS || HASH_COUNT(run->recording->readings) > MOST_ROWS;
}

void recording_take(struct run *run, const Wire__Record *record)
{
	struct journal *journal = run->process->journal;
	const Wire__Description *description = run->description;
	if (record->n_values != description->n_fields || !journal_has(journal, record->stamp)) {
		run_note_loss(run, "events made the collector fail", 1);
		return;
	}
	struct recording *recording = run->recording = run->recording ?: NEW(struct recording, 0);
	recording->flooded |= run->worker && has_too_many_rows(run);
	int64_t values[EXPSH_MAX_FIELDS];
	for (size_t i = 0, texts = 0; i < description->n_fields && !recording->flooded; i++) {
		if (!description->fields[i]->is_text) {
			values[i] = record->values[i];
			continue;
		}
		const char *text = texts < record->n_texts ? record->texts[texts++] : "";
		values[i] = labels_number(run, i, text);
	}
	if (recording->flooded || !take_growth(recording, description, record->stamp, values))
		return;
	struct entry entry = { run->wanted->id, run->process->id, record->stamp, description,
			       values };
	if (record->stamp->use != WIRE__STAMP__USE__SINGLY)
		journal_add(journal, &entry);
	if (record->stamp->use != WIRE__STAMP__USE__SUMS && description->keeps_events)
		keep_singly(run, &entry);
}

bool recording_is_flooded(const struct run *run)
{
	return run->recording && run->recording->flooded;
}

void recording_free(struct recording *recording)
{
	if (recording)
		hash_free(recording->readings, free);
	free(recording);
}
