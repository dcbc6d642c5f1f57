// What the collectors of readings share.
#include "hostd/host/meter.h"

#include <math.h>

#include "base/counter.h"

enum {
	MOST_DIALS = 20000,
	LONGEST_KEY = 1024
};

struct error *meter_duration(const struct run *run, const char *param, int64_t *ret)
{
	TRY(error_wrap(duration_parse(run_param(run, param), SECOND, ret), "%s", param));
	return *ret < SLICE ? error_new("%s must be at least 100ms", param) : NULL;
}

bool meter_is_due(struct meter *meter)
{
	int64_t now = clock_now();
	if (now < meter->next)
		return false;
	// Rounds keep clear of the edges of time slices, so that none strays into the next.
	const struct journal *journal = meter->run->process->journal;
	meter->next =
		meter->next
			?: now - (journal_time(journal, now) - journal->origin) % SLICE + SLICE / 4;
	meter->next += (MAX(now - meter->next + meter->interval / 2, 0) / meter->interval + 1) *
		       meter->interval;
	return true;
}

void meter_begin_round(struct meter *meter)
{
	meter->time = clock_now();
	meter->round++;
	meter->count = 0;
}

struct dial *meter_find(struct meter *meter, const struct number *names, bool is_counter,
			const char *help)
{
	char key[LONGEST_KEY];
	size_t length =
		snprintf(key, sizeof(key), "%s\n%s\n%s", names->name, names->instance, names->unit);
	struct dial *dial = NULL;
	if (length < sizeof(key))
		HASH_FIND(hh, meter->dials, key, length, dial);
	if (dial)
		return dial;
	struct run *run = meter->run;
	if (length >= sizeof(key) || HASH_COUNT(meter->dials) == MOST_DIALS) {
		run_note_loss(run,
			      "readings were dropped, past the limit of 20,000 metrics or of 1,000 "
			      "bytes in a name",
			      1);
		return NULL;
	}
	struct journal *journal = run->process->journal;
	dial = xcalloc(1, sizeof(*dial) + length);
	dial->number = ++journal->metric_count;
	dial->scale = 1;
	dial->is_counter = is_counter;
	memcpy(dial->key, key, length);
	HASH_ADD(hh, meter->dials, key, length, dial);
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->metrics, batch->n_metrics,
		   NEW_BODY(Metric, metric, .collector = run->wanted->id,
			    .process = run->process->id, .name = xstrdup(names->name),
			    .instance = xstrdup(names->instance), .unit = xstrdup(names->unit),
			    .help = xstrdup(help), .is_counter = dial->is_counter));
	return dial;
}

void meter_record(struct meter *meter, const struct dial *dial, int64_t span, double value)
{
	struct journal *journal = meter->run->process->journal;
	if (journal->congested) {
		run_note_loss(meter->run, "readings were dropped, as the link could not keep up",
			      1);
		return;
	}
	batch_add_reading(journal_batch(journal), dial->number, journal_time(journal, meter->time),
			  span, value);
	meter->count++;
}

double meter_read(struct meter *meter, struct dial *dial, double value)
{
	double growth;
	bool follows = dial->round && dial->round == meter->round - 1,
	     has_grown = counter_growth(dial->last, value, &growth);
	int64_t span = meter->time - dial->time;
	dial->last = value;
	dial->time = meter->time;
	dial->round = meter->round;
	if (!dial->is_counter) {
		meter_record(meter, dial, 0, value * dial->scale);
		return value * dial->scale;
	}
	if (follows && !has_grown)
		run_note_loss(meter->run, "rates are missing where a counter was reset", 1);
	if (!follows || !has_grown)
		return NAN;
	double rate = growth * dial->scale * SECOND / (double)span;
	if (!dial->is_silent)
		meter_record(meter, dial, span, rate);
	return rate;
}

void meter_end_round(struct meter *meter, int64_t count)
{
	const struct run *run = meter->run;
	const struct process *process = run->process;
	journal_add(process->journal, &(struct entry){ run->wanted->id, process->id,
						       BODY(Stamp, stamp, .time = meter->time,
							    .thread = process->threads->serial),
						       run->description, &count });
}

void meter_clear(struct meter *meter)
{
	hash_free(meter->dials, free);
}
