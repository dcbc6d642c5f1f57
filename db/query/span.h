// Finds the stretch of time that a query is about, and its steps.
#pragma once

#include "db/query/query.h"

struct error *span_find(struct sql *sql, const struct query *query, struct result *result);
