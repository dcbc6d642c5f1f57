// What a name means in a thread: a local of the innermost frame that has it, or else a global.
#pragma once

#include "hostd/inspect/locals.h"

// The activations in which names are looked up, in that order.
struct search_path {
	const struct activation **items;
	size_t count;
	const struct activation *used; // the first in which a local was found, or NULL
};

// With a function's name, the path has only its innermost activation, and fails if it has none.
// Otherwise the activation that has most of the expression's names comes first, so that a[i] takes
// both from one function if it can. The expression may be NULL.
struct search_path names_make_path(struct inspector *inspector, const char *function,
				   const struct expr *expr);
struct value names_find(struct inspector *inspector, struct search_path *path, const char *name);
// Adds the names that begin with the prefix. A module's globals are added only once for an
// inspector.
void names_list(struct inspector *inspector, const struct search_path *path, const char *prefix,
		struct strings *ret);
// Adds the names in the expression.
void names_of_expression(const struct expr *expr, struct strings *ret);
