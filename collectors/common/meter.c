// What the collectors of readings share.
#include "collectors/common/meter.h"

#include <math.h>

#include "base/counter.h"

enum {
	LONGEST_KEY = 1024
};

struct error *meter_parse_duration(struct expsh_run *run, const char *param, int64_t *ret)
{
	struct error *err = duration_parse(run->agent->param(run, param), SECOND, ret);
	if (err)
		return error_wrap(err, "%s", param);
	if (*ret < SLICE)
		return error_new("%s must be at least 100ms", param);
	return NULL;
}

bool meter_is_due(struct meter *meter)
{
	int64_t now = clock_now();
	if (now < meter->next)
		return false;
	// Rounds come a quarter of the way into a time slice, so that a late one is still in that
	// slice.
	if (!meter->next) {
		int64_t slice_start = now - (now - meter->run->origin) % SLICE;
		meter->next = slice_start + SLICE / 4;
	}
	// Rounds that were missed are left out, and so is one that would follow within half an
	// interval.
	int64_t skipped = MAX(now - meter->next + meter->interval / 2, 0) / meter->interval;
	meter->next += (skipped + 1) * meter->interval;
	return true;
}

void meter_begin_round(struct meter *meter)
{
	meter->time = clock_now();
	meter->round++;
	meter->readings = 0;
}

static struct series *refuse_metric(struct expsh_run *run)
{
	run->agent->note_loss(run,
			      "readings were dropped, past the limit of 20,000 metrics or of 1,000 "
			      "bytes in a name",
			      1);
	return NULL;
}

struct series *meter_find(struct meter *meter, const struct expsh_metric *metric)
{
	struct expsh_run *run = meter->run;
	char key[LONGEST_KEY];
	size_t length = snprintf(key, sizeof(key), "%s\n%s\n%s", metric->name, metric->instance,
				 metric->unit);
	if (length >= sizeof(key))
		return refuse_metric(run);
	struct series *series;
	HASH_FIND(hh, meter->series, key, length, series);
	if (series)
		return series;

	int id = run->agent->add_metric(run, metric);
	if (id < 0)
		return refuse_metric(run);
	series = xcalloc(1, sizeof(*series) + length);
	series->id = id;
	series->scale = 1;
	series->is_counter = metric->is_counter;
	memcpy(series->key, key, length);
	HASH_ADD(hh, meter->series, key, length, series);
	return series;
}

void meter_emit(struct meter *meter, const struct series *series, int64_t span, double value)
{
	struct expsh_run *run = meter->run;
	// The agent would drop the reading too, but the round's count must not include it.
	if (run->agent->backlog(run) & EXPSH_LINK_BEHIND) {
		run->agent->note_loss(run, "readings were dropped, as the link could not keep up",
				      1);
		return;
	}
	run->agent->emit_reading(run, series->id, meter->time, span, value);
	meter->readings++;
}

static double read_counter(struct meter *meter, const struct series *series, double value)
{
	bool was_in_last_round = series->last_round && series->last_round == meter->round - 1;
	if (!was_in_last_round)
		return NAN;
	double growth;
	if (!counter_growth(series->last_value, value, &growth)) {
		meter->run->agent->note_loss(meter->run,
					     "rates are missing where a counter was reset", 1);
		return NAN;
	}
	int64_t span = meter->time - series->last_time;
	double rate = growth * series->scale * SECOND / (double)span;
	if (!series->is_hidden)
		meter_emit(meter, series, span, rate);
	return rate;
}

double meter_read(struct meter *meter, struct series *series, double value)
{
	double result;
	if (series->is_counter) {
		result = read_counter(meter, series, value);
	} else {
		result = value * series->scale;
		meter_emit(meter, series, 0, result);
	}
	series->last_value = value;
	series->last_time = meter->time;
	series->last_round = meter->round;
	return result;
}

void meter_end_round(struct meter *meter, const struct expsh_event *event, int64_t count)
{
	struct expsh_event at_round = *event;
	at_round.time = meter->time;
	meter->run->agent->emit(meter->run, &at_round, &(union expsh_value){ .i = count });
}

void meter_clear(struct meter *meter)
{
	hash_free(meter->series, free);
}
