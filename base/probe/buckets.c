// DTrace's aggregating functions, and the buckets of its histograms.
#include "base/probe/buckets.h"

#include <stdlib.h>
#include <sys/param.h>

#define LARGEST_POWER_OF_TWO (INT64_C(1) << 62)

enum {
	MOST_LEVELS = 65535
};

// A bucket of lquantize or llquantize. The two that lie outside the range have a width of 0.
struct span {
	int64_t start;
	int64_t width;
};

const char *const aggregator_names[] = {
	[COUNT] = "count",	   [SUM] = "sum",
	[MINIMUM] = "min",	   [MAXIMUM] = "max",
	[AVERAGE] = "avg",	   [QUANTIZE] = "quantize",
	[LQUANTIZE] = "lquantize", [LLQUANTIZE] = "llquantize",
};

enum aggregator aggregator_find(const char *name, size_t length)
{
	for (enum aggregator each = 0; each < AGGREGATORS; each++) {
		const char *known = aggregator_names[each];
		if (strlen(known) == length && !strncmp(known, name, length))
			return each;
	}
	return AGGREGATORS;
}

// Returns 0 if the result does not fit in 64 bits.
static int64_t power(int64_t factor, int64_t order)
{
	int64_t value = 1;
	for (int64_t i = 0; i < order; i++)
		if (__builtin_mul_overflow(value, factor, &value))
			return 0;
	return value;
}

static struct error *check_lquantize(const int64_t *settings)
{
	int64_t range = settings[LQUANTIZE_HIGH] - settings[LQUANTIZE_LOW];
	int64_t step = settings[LQUANTIZE_STEP];
	if (step < 1 || range < step || range / step > MOST_LEVELS)
		return error_new(
			"lquantize needs a low, a high and a step that make from 1 to %d buckets",
			MOST_LEVELS);
	return NULL;
}

static struct error *check_llquantize(const int64_t *settings)
{
	int64_t factor = settings[LLQUANTIZE_FACTOR];
	int64_t low = settings[LLQUANTIZE_LOW_ORDER];
	int64_t high = settings[LLQUANTIZE_HIGH_ORDER];
	int64_t steps = settings[LLQUANTIZE_STEPS];
	if (factor < 2 || low < 0 || low > high || !power(factor, high + 2))
		return error_new("llquantize needs a factor of at least 2, and a low and a high "
				 "order whose values fit in 64 bits");

	int64_t enough = factor; // the least power of the factor that is not below the steps
	while (enough < steps)
		enough *= factor;
	if (steps < factor || steps > MOST_LEVELS || steps % factor != 0 || enough % steps != 0)
		return error_new("llquantize's steps must be a multiple of its factor, and "
				 "divide a power of it");
	return NULL;
}

struct error *buckets_check(const struct buckets *buckets)
{
	array_each(setting, &buckets->settings[0], LENGTH(buckets->settings))
		if (*setting < INT32_MIN || *setting > INT32_MAX)
			return error_new("a histogram's settings must fit in 32 bits");
	if (buckets->aggregator == LQUANTIZE)
		return check_lquantize(buckets->settings);
	if (buckets->aggregator == LLQUANTIZE)
		return check_llquantize(buckets->settings);
	return NULL;
}

// Returns where the range of lquantize or llquantize begins.
static int64_t range_start(const struct buckets *buckets)
{
	const int64_t *settings = buckets->settings;
	if (buckets->aggregator == LQUANTIZE)
		return settings[LQUANTIZE_LOW];
	return power(settings[LLQUANTIZE_FACTOR], settings[LLQUANTIZE_LOW_ORDER]);
}

// Returns the least value above the range of lquantize or llquantize.
static int64_t range_end(const struct buckets *buckets)
{
	const int64_t *settings = buckets->settings;
	if (buckets->aggregator != LQUANTIZE)
		return power(settings[LLQUANTIZE_FACTOR], settings[LLQUANTIZE_HIGH_ORDER] + 1);
	int64_t high = settings[LQUANTIZE_HIGH];
	return high - (high - settings[LQUANTIZE_LOW]) % settings[LQUANTIZE_STEP];
}

static struct span find_span(const struct buckets *buckets, int64_t value)
{
	const int64_t *settings = buckets->settings;
	int64_t low = range_start(buckets);
	if (value < low)
		return (struct span){ .start = UNDERFLOW };
	int64_t end = range_end(buckets);
	if (value >= end)
		return (struct span){ .start = end };

	int64_t width;
	if (buckets->aggregator == LQUANTIZE) {
		width = settings[LQUANTIZE_STEP];
	} else {
		int64_t factor = settings[LLQUANTIZE_FACTOR];
		while (value >= low * factor)
			low *= factor;
		width = MAX(low * factor / settings[LLQUANTIZE_STEPS], 1);
	}
	return (struct span){ .start = value - (value - low) % width, .width = width };
}

static int64_t find_power_of_two(int64_t value)
{
	if (value == 0)
		return 0;
	if (value <= -LARGEST_POWER_OF_TWO)
		return -LARGEST_POWER_OF_TWO;
	int64_t bucket = INT64_C(1) << (63 - __builtin_clzll(value < 0 ? -value : value));
	return value < 0 ? -bucket : bucket;
}

int64_t buckets_find(const struct buckets *buckets, int64_t value)
{
	switch (buckets->aggregator) {
	case QUANTIZE:
		return find_power_of_two(value);
	case LQUANTIZE:
	case LLQUANTIZE:
		return find_span(buckets, value).start;
	default:
		return 0;
	}
}

static int64_t step_power_of_two(int64_t bucket, bool up)
{
	if (bucket == 0)
		return up ? 1 : -1;
	bool towards_zero = up ? bucket < 0 : bucket > 0;
	if (towards_zero)
		return bucket / 2;
	if (bucket >= LARGEST_POWER_OF_TWO || bucket <= -LARGEST_POWER_OF_TWO)
		return bucket;
	return 2 * bucket;
}

int64_t buckets_step(const struct buckets *buckets, int64_t bucket, bool up)
{
	if (buckets->aggregator == QUANTIZE)
		return step_power_of_two(bucket, up);
	if (bucket == UNDERFLOW)
		return up ? range_start(buckets) : UNDERFLOW;
	if (!up)
		return find_span(buckets, bucket - 1).start;
	struct span span = find_span(buckets, bucket);
	return span.start + span.width;
}
