// The figures of a row in any view, and the choice among them with -m.
#pragma once

#include "cli/views/profile.h"

// An item of -m. The first one that is a field sorts the rows.
struct error *figures_choose(struct profile *profile, const char *typed);
void figures_list(const struct collector *collector, struct strings *ret);
// The field that counts samples, or -1.
int figures_samples(const struct collector *collector);
bool figures_have_shares(const struct query *query);

enum figures {
	FIGURES_OWN,
	FIGURES_BOTH,
	FIGURES_TREE, // the inclusive ones first, and only of the field that sorts
};

void figures_add_columns(const struct profile *profile, enum figures which,
			 const struct result *result, struct table *table);
// The inclusive values may be NULL.
void figures_set(json_t *row, const struct query *query, const struct result *result,
		 const int64_t *own, const int64_t *inclusive);
// Adds "timeline", if the query has series.
void figures_set_series(json_t *row, const struct query *query, const struct result *result,
			const struct step *series);
