// One row of a probe's aggregation: the query's groups that have the same key, merged.
#pragma once

#include <jansson.h>

#include "base/probe/program.h"
#include "db/query/query.h"

struct bucket_count {
	int64_t from, count;
};

struct aggregation_entry {
	char *id; // sets it apart from the others, and orders those with equal values
	const char *name;
	struct aggregation_kind kind;
	const struct collector *collector;
	int64_t values[EXPSH_MAX_FIELDS];
	const struct group **groups; // one for each bucket and each place in the code
	size_t group_count;
	UT_hash_handle hh;
};

// Returns the entries of a result, by name and then largest first. They point into the result.
size_t aggregation_entries(const struct query *query, const struct result *result,
			   struct aggregation_entry ***ret);
void aggregation_entries_free(struct aggregation_entry **entries, size_t count);

// An array with a number, a text or a stack (an array, outermost first) for each of its keys.
json_t *aggregation_entry_key(const struct query *query, const struct aggregation_entry *entry);
// How many values it has aggregated.
int64_t aggregation_entry_count(const struct aggregation_entry *entry);
// The number that it has come to. For a histogram, that is the count of all buckets.
json_t *aggregation_entry_number(const struct aggregation_entry *entry);
// A histogram's buckets that are not empty, in order. The caller frees the array.
size_t aggregation_entry_buckets(const struct aggregation_entry *entry, struct bucket_count **ret);
// The row that programs get.
json_t *aggregation_entry_row(const struct query *query, const struct aggregation_entry *entry);

static inline bool aggregation_entry_is_histogram(const struct aggregation_entry *entry)
{
	return entry->kind.buckets.aggregator >= QUANTIZE;
}
