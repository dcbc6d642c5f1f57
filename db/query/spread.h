// Joins the groups that differ only in what the query spreads them across, or wants typical values
// of. Takes over one hash table, and returns another.
#pragma once

#include "db/query/query.h"

struct group *spread_join(const struct query *query, struct result *result, struct group *parts);
