// Hash tables of groups, and adding to a group.
#pragma once

#include "db/query/query.h"

// The group with this one's key, which is added, with no figures, if it is new.
struct group *group_get(struct group **table, const struct collector *collector,
			const struct group *like, const int64_t *values);
void group_free(struct group *group);

// The key that its choice and thread have at this level.
int64_t group_who(enum who_level level, const struct group *like);

// Adds to a series of the result's length, which is made if it is NULL.
void series_add_step(const struct query *query, const struct result *result, struct step **series,
		     size_t index, struct step step);
void series_add(const struct query *query, const struct result *result, struct step **series,
		const struct step *more);
