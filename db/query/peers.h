// The hosts, processes or ranks over which a load balance is taken.
#pragma once

#include "db/query/query.h"

// Fills result->members with the peers that have any of the sums. It adds those that the collector
// was on during the span but that have no records, since they count as zero.
struct error *peers_find(struct store *store, const struct query *query, struct result *result,
			 struct group *sums);
