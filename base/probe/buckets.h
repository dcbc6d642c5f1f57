// DTrace's aggregating functions, and the buckets of its histograms. A bucket is named by the least
// value in it, except that quantize's negative buckets are named by the greatest.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum aggregator {
	COUNT,
	SUM,
	MINIMUM,
	MAXIMUM,
	AVERAGE,
	QUANTIZE,
	LQUANTIZE,
	LLQUANTIZE,
	AGGREGATORS
};

extern const char *const aggregator_names[AGGREGATORS];

// Returns AGGREGATORS if no function has the name.
enum aggregator aggregator_find(const char *name, size_t length);

// The bucket of all values below the range of lquantize or llquantize.
#define UNDERFLOW INT64_MIN

// Indexes into the settings, in the order of each function's arguments.
enum {
	LQUANTIZE_LOW,
	LQUANTIZE_HIGH,
	LQUANTIZE_STEP
};

enum {
	LLQUANTIZE_FACTOR,
	LLQUANTIZE_LOW_ORDER,
	LLQUANTIZE_HIGH_ORDER,
	LLQUANTIZE_STEPS
};

struct buckets {
	enum aggregator aggregator;
	int64_t settings[4];
};

// The other functions may be used only on settings that pass this check.
struct error *buckets_check(const struct buckets *buckets);
// Returns the bucket of a value, or 0 if the aggregator is no histogram.
int64_t buckets_find(const struct buckets *buckets, int64_t value);
// Returns the next bucket above or below, or the same bucket if there is none.
int64_t buckets_step(const struct buckets *buckets, int64_t bucket, bool up);
