// Hash tables of groups, and adding to a group.
#pragma once

#include "db/query/query.h"

// Returns the table's group with the same key as `like`. If there is none, adds one with no
// figures.
struct group *group_get(struct group **table, const struct collector *collector,
			const struct group *like, const int64_t *values);
void group_free(struct group *group);

// Returns a key field's place in a group's `key.fields` and `texts`, which hold only the keys.
size_t group_key_index(const struct collector *collector, size_t field);

// Returns the id of the group's host, process, rank or thread, as the level says.
int64_t group_who(enum who_level level, const struct group *like);

// These add to a series over the result's steps of time. They allocate it if it is NULL.
void series_add_step(const struct query *query, const struct result *result, struct step **series,
		     size_t index, struct step step);
void series_add(const struct query *query, const struct result *result, struct step **series,
		const struct step *more);
