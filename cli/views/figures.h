// The figures of a row in any view, and the choice among them with -m.
#pragma once

#include "cli/views/profile.h"

// Applies one item of -m. The first item that is a field sorts the rows.
struct error *figures_choose(struct profile *profile, const char *typed);
// Whether an item of -m asks how figures are spread, as loadbalance does.
bool figures_is_balance(const char *typed);
// Adds every word that -m takes for this collector.
void figures_list(const struct collector *collector, struct strings *ret);
// Returns the index of the field that counts samples, or -1.
int figures_samples(const struct collector *collector);
// Whether the rows count different things, so that their sum means nothing.
bool figures_mix_quantities(const struct query *query);
// Whether the figure that sorts adds up, so that each row has a percentage of the whole.
bool figures_have_shares(const struct query *query);

enum figures {
	FIGURES_OWN,  // without callees
	FIGURES_BOTH, // also the inclusive figure
	FIGURES_TREE, // only the field that sorts, with its inclusive figure first
};

void figures_add_columns(const struct profile *profile, enum figures which,
			 const struct result *result, struct table *table);
// Sets a row's figures and percentages. The inclusive values may be NULL.
void figures_set(json_t *row, const struct query *query, const struct result *result,
		 const int64_t *own, const int64_t *inclusive);
// Adds "timeline", if the query has series.
void figures_set_series(json_t *row, const struct query *query, const struct result *result,
			const struct step *series);
