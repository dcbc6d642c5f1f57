// Perf events that count something: their numbers, the kinds of core, and what a reading means.
#pragma once

#include "base/error.h"
#include "hostd/kernel/perf.h"

enum {
	MOST_CORE_KINDS = 4
};

// One event as each kind of core knows it. Only a hybrid processor has several kinds.
struct counter_kinds {
	struct counted_event items[MOST_CORE_KINDS];
	size_t count;
};

// Runs the program of hostd/encoder, which is at the path.
struct error *counters_encode(const char *encoder, const char *name, struct counter_kinds *ret);

// As read(2) gives it. The times are the thread's on a CPU: in all, and with a counter.
struct counter_reading {
	uint64_t count, enabled, running;
};

struct counter_estimate {
	double scale;	    // by which counts and samples are multiplied
	int64_t count;	    // already scaled
	int64_t scaled_for; // time without a counter, for which the scale makes up
	int64_t uncounted;  // time without a counter, for which nothing does
};

// Takes what has been added to the readings of each kind of core.
struct counter_estimate counters_estimate(const struct counter_reading *growth, size_t kinds);
