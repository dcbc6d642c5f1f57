// A view's `where`. Each side of an outermost && is tested as early as its variables allow.
#pragma once

#include "db/query/query.h"

enum stage {
	STAGE_RECORDS, // what fails is left out, as if it had never been collected
	STAGE_CODE,    // what fails still counts for the total
	STAGE_GROUPS,  // about the code of a finished group
	STAGE_SUMS,    // about the figures of groups, or of a tree's nodes

	// Those parts of STAGE_RECORDS that can be tested without a record.
	STAGE_OWNERS, // only about the host, process or thread
	STAGE_TIMES,  // only about the time
	STAGE_COUNT
};

// The query's collector and grouping must be set. An error carries its column.
struct error *filter_parse(const char *text, const struct query *query, struct filter **ret);
void filter_free(struct filter *filter);

// These take NULL for no filter.
bool filter_has(const struct filter *filter, enum stage stage);
bool filter_mentions(const struct filter *filter, size_t field);
// Whether the query's filter tests the time, and whether it tells a process's threads apart.
bool filter_tests_time(const struct query *query);
bool filter_tests_threads(const struct query *query);
// To test a record, pass a group that has its keys, and the record's values.
bool filter_passes(const struct query *query, enum stage stage, const struct result *result,
		   const struct group *group, const int64_t *values);
