// The first half of a query: reads the cheapest table that can answer it, and sums by whole frames.
#pragma once

#include "db/query/query.h"

// Fills in the result, apart from its groups. The sums are a hash table, in order of arrival.
struct error *scan_run(struct store *store, const struct query *query, struct result *result,
		       struct group **ret);
// The group with this one's key, which is added, with no values, if it is new.
struct group *scan_group(struct group **table, const struct collector *collector,
			 const struct group *like, const int64_t *values);
