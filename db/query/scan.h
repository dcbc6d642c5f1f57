// The first half of a query: reads the cheapest table that can answer it, and sums by whole frames.
#pragma once

#include "db/query/query.h"

// Fills in the result, apart from its groups. The sums are a hash table, in order of arrival.
struct error *scan_run(struct store *store, const struct query *query, struct result *result,
		       struct group **ret);
