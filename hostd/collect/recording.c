// A collector's records, on their way into the journal.
#include "hostd/collect/recording.h"

#include "base/aggregate.h"
#include "hostd/collect/frames.h"
#include "hostd/collect/translations.h"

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
	bool has_counters;
	struct last_counters *readings;
	int64_t second;		 // in which `singles` were counted
	int64_t singles;	 // records that were to be kept singly
	int64_t allowed_singles; // records that may be kept beyond the limit
	bool flooded;
	struct translations translations;
};

static struct recording *get_recording(struct run *run)
{
	if (run->recording)
		return run->recording;
	run->recording = NEW(struct recording, 0);
	array_each(field, run->description->fields, run->description->n_fields)
		if ((*field)->aggregate == EXPSH_COUNTER)
			run->recording->has_counters = true;
	return run->recording;
}

static int64_t growth(int64_t before, int64_t reading)
{
	// A counter that has gone down has started again from nothing.
	if (reading < before)
		return reading;
	return (int64_t)((uint64_t)reading - before);
}

// Replaces the readings of counters with their growth. Returns whether the record says anything:
// one that has only keys, and counters that have not moved, does not.
static bool take_growth(struct recording *recording, const Wire__Description *description,
			const Wire__Stamp *stamp, int64_t *values)
{
	int64_t key[1 + EXPSH_MAX_KEYS] = { stamp->thread };
	size_t key_length = 1;
	for (size_t i = 0; i < description->n_fields; i++)
		if (aggregate_is_key(description->fields[i]->aggregate))
			key[key_length++] = values[i];

	struct last_counters *last;
	HASH_FIND(hh, recording->readings, key, sizeof(key), last);
	bool is_first = !last || stamp->first;
	if (!last) {
		last = NEW(struct last_counters, 0);
		memcpy(last->key, key, sizeof(key));
		HASH_ADD(hh, recording->readings, key, sizeof(key), last);
	}

	bool matters = is_first;
	for (size_t i = 0; i < description->n_fields; i++) {
		uint32_t aggregate = description->fields[i]->aggregate;
		if (aggregate == EXPSH_COUNTER) {
			int64_t reading = values[i];
			values[i] = is_first ? 0 : growth(last->values[i], reading);
			last->values[i] = reading;
			if (values[i] != 0)
				matters = true;
		} else if (!aggregate_is_key(aggregate)) {
			matters = true;
		}
	}
	if (stamp->last) {
		HASH_DEL(recording->readings, last);
		free(last);
	}
	return matters;
}

void recording_allow_single(struct run *run)
{
	get_recording(run)->allowed_singles++;
}

void recording_note_dropped(struct run *run, int64_t count)
{
	Wire__Loss *loss = run_note_loss(
		run,
		"single events were dropped, past the limit of 10,000 a second or of what "
		"could be written; the totals count them",
		count);
	loss->singly = true;
}

// Counts a single record, and returns whether there is room for it.
static bool admit_single(struct run *run, int64_t time)
{
	struct recording *recording = run->recording;
	if (recording->allowed_singles > 0) {
		recording->allowed_singles--;
		return true;
	}
	if (time / SECOND > recording->second) {
		recording->second = time / SECOND;
		recording->singles = 0;
	}
	recording->singles++;
	return recording->singles <= EXPSH_TRACE_RATE &&
	       !journal_is_strained(run->process->journal);
}

// Only the run's own rows count: the journal also holds those of other collectors and processes.
static bool has_too_many_rows(const struct run *run)
{
	const struct process *process = run->process;
	size_t rows = journal_row_count_of(process->journal, run->wanted->id, process->id);
	return rows > MOST_ROWS || HASH_COUNT(run->recording->readings) > MOST_ROWS;
}

// A callback that has failed sends a record without values. A plugin's worker can send anything.
static bool is_valid(const struct run *run, const Wire__Record *record)
{
	if (record->n_values != run->description->n_fields + run->unstored_fields)
		return false;
	return run->driver || journal_has(run->process->journal, record->stamp);
}

// Copies the record's values, with the number of a label for each text.
static void number_texts(struct run *run, const Wire__Record *record, int64_t *ret)
{
	size_t texts = 0;
	for (size_t i = 0; i < run->description->n_fields; i++) {
		const Wire__Field *field = run->description->fields[i];
		if (!field->is_text) {
			ret[i] = translations_of_number(run->process, field, record->values[i]);
			continue;
		}
		const char *text = texts < record->n_texts ? record->texts[texts] : "";
		texts++;
		text = translations_of_text(&run->recording->translations, run->process, field,
					    text);
		ret[i] = labels_number(run, i, text);
	}
}

// Returns the record's innermost frame.
static uint32_t add_callee(struct process *process, const Wire__Record *record)
{
	uint32_t frame = record->stamp->frame;
	if (!record->callee)
		return frame;
	if (record->callee_name && *record->callee_name)
		return frames_add_named(&process->space, process->journal, frame, record->callee,
					record->callee_name);
	return frames_add_address(&process->space, process->journal, frame, record->callee, false);
}

void recording_take(struct run *run, const Wire__Record *record)
{
	if (!is_valid(run, record)) {
		run_note_loss(run, "events made the collector fail", 1);
		return;
	}
	struct recording *recording = get_recording(run);
	if (run->worker && has_too_many_rows(run))
		recording->flooded = true;
	if (recording->flooded)
		return;

	const Wire__Description *description = run->description;
	Wire__Stamp at_callee = *record->stamp;
	at_callee.frame = add_callee(run->process, record);
	const Wire__Stamp *stamp = &at_callee;
	int64_t values[EXPSH_MAX_FIELDS];
	number_texts(run, record, values);
	if (recording->has_counters && !take_growth(recording, description, stamp, values))
		return;

	struct journal *journal = run->process->journal;
	const struct entry entry = {
		.collector = run->wanted->id,
		.process = run->process->id,
		.stamp = stamp,
		.description = description,
		.values = values,
	};
	if (stamp->use != WIRE__STAMP__USE__SINGLY)
		journal_add(journal, &entry);
	if (stamp->use == WIRE__STAMP__USE__SUMS || !description->keeps_events)
		return;
	if (admit_single(run, stamp->time))
		journal_add_singly(journal, &entry);
	else
		recording_note_dropped(run, 1);
}

bool recording_is_flooded(const struct run *run)
{
	return run->recording && run->recording->flooded;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	hash_free(recording->readings, free);
	translations_clear(&recording->translations);
	free(recording);
}
