// The hosts, processes or ranks over which a load balance is taken.
#pragma once

#include "db/query/query.h"

// Fills result->members with those that have any of the sums, and with those that the collector
// was on during the span, though it recorded nothing of them: they count as zero.
struct error *peers_find(struct store *store, const struct query *query, struct result *result,
			 struct group *sums);
