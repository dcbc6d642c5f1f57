// What the collectors of readings share: rounds of readings at an interval, metrics found by their
// names, and counters turned into rates.
//
// Such a collector has one field, which counts what each round has brought.
#pragma once

#include <expsh/collector.h>

#include "base/clock.h"
#include "base/hash.h"

// One instance of a metric.
struct series {
	int id; // for emit_reading
	bool is_counter;
	bool is_hidden; // a counter that is read only for a total, and whose rates are not emitted
	double scale;	// from what is read to the metric's unit

	// The last reading, before scaling.
	double last_value;
	int64_t last_time;
	int64_t last_round;

	UT_hash_handle hh;
	char key[];
};

struct meter {
	struct expsh_run *run;
	struct series *series;
	int64_t interval;
	int64_t next; // when the next round is due; 0 before the first

	// The current round.
	int64_t round; // from 1
	int64_t time;
	int64_t readings;
};

// Parses a parameter that is a duration of at least one time slice.
struct error *meter_parse_duration(struct expsh_run *run, const char *param, int64_t *ret);
// Returns whether a round is due. If one is, meter->next moves on to the round after it.
bool meter_is_due(struct meter *meter);
void meter_begin_round(struct meter *meter);
// Finds a series by name, instance and unit, or adds it. None of the metric's texts may be NULL.
// Past the limits on metrics, this notes a loss and returns NULL.
struct series *meter_find(struct meter *meter, const struct expsh_metric *metric);
// Takes a value that has just been read. For a gauge, it emits and returns the scaled value. For a
// counter, it emits and returns the rate since the round before, or returns NAN if there is none.
double meter_read(struct meter *meter, struct series *series, double value);
// Emits a value as it is: a mean over the `span` before the round.
void meter_emit(struct meter *meter, const struct series *series, int64_t span, double value);
// Emits the round's record.
void meter_end_round(struct meter *meter, const struct expsh_event *event, int64_t count);
void meter_clear(struct meter *meter);
