// DTrace's aggregating functions, and the buckets of its histograms.
#include "base/probe/buckets.h"

#include <stdlib.h>
#include <sys/param.h>

#define LARGEST (INT64_C(1) << 62)
enum {
	MOST_LEVELS = 65535
};

const char *const aggregator_names[] = { "count", "sum",      "min",	   "max",
					 "avg",	  "quantize", "lquantize", "llquantize" };

// 0 if it does not fit.
static int64_t power(int64_t factor, int64_t order)
{
	int64_t value = 1;
	while (order-- > 0)
		if (__builtin_mul_overflow(value, factor, &value))
			return 0;
	return value;
}

struct error *buckets_check(const struct buckets *buckets)
{
	const int64_t *settings = buckets->settings;
	for (size_t i = 0; i < LENGTH(buckets->settings); i++)
		if (settings[i] < INT32_MIN || settings[i] > INT32_MAX)
			return error_new("a histogram's settings must fit in 32 bits");
	if (buckets->aggregator == LQUANTIZE &&
	    (settings[2] < 1 || settings[1] - settings[0] < settings[2] ||
	     (settings[1] - settings[0]) / settings[2] > MOST_LEVELS))
		return error_new(
			"lquantize needs a low, a high and a step that make from 1 to %d buckets",
			MOST_LEVELS);
	if (buckets->aggregator != LLQUANTIZE)
		return NULL;

	int64_t factor = settings[0], steps = settings[3], order = 1;
	if (factor < 2 || settings[1] < 0 || settings[1] > settings[2] ||
	    !power(factor, settings[2] + 2))
		return error_new("llquantize needs a factor of at least 2, and a low and a high "
				 "order whose values fit in 64 bits");
	while (power(factor, order) < steps)
		order++;
	return steps >= factor && steps <= MOST_LEVELS && steps % factor == 0 &&
			       power(factor, order) % steps == 0
		       ? NULL
		       : error_new("llquantize's steps must be a multiple of its factor, and "
				   "divide a power of it");
}

// The bucket of a value, and how wide that is: 0 at either end.
static int64_t locate(const struct buckets *buckets, int64_t value, int64_t *width)
{
	const int64_t *settings = buckets->settings;
	bool is_linear = buckets->aggregator == LQUANTIZE;
	int64_t low = is_linear ? settings[0] : power(settings[0], settings[1]);
	int64_t high = is_linear ? settings[1] - (settings[1] - low) % settings[2]
				 : power(settings[0], settings[2] + 1);
	*width = 0;
	if (value < low || value >= high)
		return value < low ? UNDERFLOW : high;
	while (!is_linear && value >= low * settings[0])
		low *= settings[0];
	*width = is_linear ? settings[2] : MAX(low * settings[0] / settings[3], 1);
	return value - (value - low) % *width;
}

int64_t buckets_find(const struct buckets *buckets, int64_t value)
{
	if (buckets->aggregator != QUANTIZE)
		return buckets->aggregator < QUANTIZE ? 0 : locate(buckets, value, &(int64_t){ 0 });
	int64_t size = value <= -LARGEST ? LARGEST : llabs(value),
		bucket = size ? INT64_C(1) << (63 - __builtin_clzll(size)) : 0;
	return value < 0 ? -bucket : bucket;
}

int64_t buckets_step(const struct buckets *buckets, int64_t bucket, bool up)
{
	const int64_t *settings = buckets->settings;
	if (buckets->aggregator == QUANTIZE) {
		if (!bucket)
			return up ? 1 : -1;
		return (bucket > 0) != up			 ? bucket / 2
		       : bucket >= LARGEST || bucket <= -LARGEST ? bucket
								 : 2 * bucket;
	}
	if (bucket == UNDERFLOW)
		return !up				  ? bucket
		       : buckets->aggregator == LQUANTIZE ? settings[0]
							  : power(settings[0], settings[1]);
	int64_t width, start = locate(buckets, bucket - !up, &width);
	return up ? start + width : start;
}
