// What the collectors of readings share: their timing, and the way of a number into the journal.
#pragma once

#include "base/numbers.h"
#include "hostd/collect/run.h"

struct meter {
	struct run *run;
	struct dial *dials;
	int64_t interval, next;
	int64_t time; // of the round of readings that is under way
	int64_t round, count;
};

// One metric's instance.
struct dial {
	uint32_t number; // in the journal
	bool is_counter;
	bool is_silent; // it is read only for a total
	double scale;	// from what is read to the unit
	double last;
	int64_t time, round; // of that reading
	UT_hash_handle hh;
	char key[];
};

struct error *meter_duration(const struct run *run, const char *param, int64_t *ret);
// Whether a round is due. The next is then set.
bool meter_is_due(struct meter *meter);
void meter_begin_round(struct meter *meter);
// Only the number's names count. NULL past the limit of metrics.
struct dial *meter_find(struct meter *meter, const struct number *names, bool is_counter,
			const char *help);
// A gauge is recorded as it is. A counter gives its rate since the round before, if it has one.
// The result is what was recorded, or NAN.
double meter_read(struct meter *meter, struct dial *dial, double value);
// A mean over the time before now.
void meter_record(struct meter *meter, const struct dial *dial, int64_t span, double value);
// Records how much the round has brought.
void meter_end_round(struct meter *meter, int64_t count);
void meter_clear(struct meter *meter);
