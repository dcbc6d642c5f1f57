// DTrace's aggregating functions, and the buckets of its histograms. A bucket is known by its least
// value; for quantize's below zero, by its greatest.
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

#define UNDERFLOW INT64_MIN

struct buckets {
	enum aggregator aggregator;
	int64_t settings[4]; // lquantize: low, high, step. llquantize: factor, low, high, steps.
};

struct error *buckets_check(const struct buckets *buckets);
int64_t buckets_find(const struct buckets *buckets, int64_t value);
// The neighbour above or below; or the same bucket, at an end.
int64_t buckets_step(const struct buckets *buckets, int64_t bucket, bool up);
