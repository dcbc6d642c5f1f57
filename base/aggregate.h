// How two values of a collector's field combine: in the agent, in the file and in a query alike.
#pragma once

#include <expsh/collector.h>
#include <stdbool.h>
#include <sys/param.h>

static inline bool aggregate_is_key(enum expsh_aggregate aggregate)
{
	return aggregate == EXPSH_KEY || aggregate == EXPSH_BUCKET;
}

static inline int64_t aggregate_combine(enum expsh_aggregate aggregate, int64_t a, int64_t b)
{
	if (aggregate == EXPSH_MIN)
		return MIN(a, b);
	if (aggregate == EXPSH_MAX)
		return MAX(a, b);
	if (aggregate_is_key(aggregate))
		return a;
	return (int64_t)((uint64_t)a + (uint64_t)b); // wraps, where a signed sum would be undefined
}

// Whether the parts make up the whole, so that each has a share of it.
static inline bool aggregate_adds_up(enum expsh_aggregate aggregate)
{
	return aggregate == EXPSH_SUM || aggregate == EXPSH_COUNTER;
}
