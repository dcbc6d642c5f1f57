// -m loadbalance in a comparison: how one row's figure is spread on each side.
#pragma once

#include "cli/views/compare.h"

// The spread of one row on one side, over its ranks, threads, processes or hosts.
struct balance {
	size_t count; // of those owners, or 0 if the side lacks the row
	double least, most, sum;
	struct holder {
		json_t *names;
		char *label;
	} lowest, highest;
};

// Makes all sides spread over ranks if any does. By itself, a run of one rank would use threads.
void balance_agree_on_ranks(struct comparison *comparison);
// Finds the spread of a row that stands for one or more of the result's groups, such as the clones
// of a function.
void balance_find(const struct query *query, const struct result *result,
		  const struct group *const *groups, size_t count, struct balance *ret);
void balance_clear(struct balance *balance);

// Sets min_N, min_at_N, mean_N, max_N, max_at_N and across_N, where N is `side` + 1.
void balance_set(json_t *row, size_t side, const struct balance *balance);
// Whether -m has asked for a spread.
bool balance_is_chosen(const struct profile *profile);
// Adds the columns that -m has chosen for one side. The heading of the first begins with `label`.
void balance_add_columns(const struct profile *profile, size_t side, const char *label,
			 struct table *table);
