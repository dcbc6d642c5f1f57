// How two values of a collector's field combine: in the agent, in the file and in a query alike.
#pragma once

#include <expsh/collector.h>
#include <sys/param.h>

static inline int64_t aggregate_combine(enum expsh_aggregate aggregate, int64_t a, int64_t b)
{
	if (aggregate == EXPSH_SUM)
		return (int64_t)((uint64_t)a + (uint64_t)b);
	return aggregate == EXPSH_MIN ? MIN(a, b) : MAX(a, b);
}
