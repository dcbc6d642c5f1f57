// What the shapes that follow calls have in common.
#pragma once

#include "cli/views/shape.h"
#include "db/query/tree.h"

// For descriptors. With -v fullstack a tree gives way to plain rows of whole stacks, as in
// Open|SpeedShop.
bool trees_accept(const struct profile *profile, const struct shape_arguments *arguments);
struct error *trees_prepare(struct profile *profile, const struct shape_arguments *arguments);

// Adds a row for each node of the call tree. An inverted tree begins with the innermost frames.
void trees_fill(const struct profile *profile, struct result *result, bool is_inverted,
		struct table *table);

// Whether a node's sums meet the view's condition.
bool trees_node_passes(const struct query *query, const struct result *result,
		       const struct node *node);
// Puts a node's name, behind the prefix, and its figures into the row.
void trees_set_row(const struct profile *profile, const struct result *result,
		   const struct node *node, const char *prefix, json_t *row);
void trees_add_code_columns(const struct query *query, struct table *table);
