// Stacks, merged into trees.
#pragma once

#include "db/query/query.h"

struct node {
	struct {
		struct node *parent;
		const struct code *code; // without callers; NULL in a root
	} key;
	const struct group *part; // any group under the same root, for its host, thread or time
	struct node **children;	  // largest first
	size_t child_count, depth;
	bool inlined, has_own, has_total;
	int64_t *own, *total; // of the stacks that end here, and that pass through
	struct step *series;  // of the total
	double weight;	      // the total in the field that sorts
	void *data;
	UT_hash_handle hh;
	int64_t values[];
};

struct tree {
	struct codebook *book;
	enum code_level level; // at which frames merge
	size_t field_count;
	struct node *nodes; // a hash table, with parents before their children
	struct node **roots;
	size_t root_count;
};

struct node *tree_add_root(struct tree *tree);
// Adds a stack below the root, outermost frame first, and returns the innermost frame's node.
struct node *tree_add_stack(struct tree *tree, struct node *root, const struct code *stack);
void tree_sort(struct tree *tree);
void tree_clear(struct tree *tree);
#define cleanup_tree __attribute__((cleanup(tree_clear)))

// Returns an empty tree for a query's groups.
struct tree tree_begin(const struct query *query, struct result *result);
// Adds a group's figures to a node's total.
void tree_count(const struct query *query, const struct result *result, struct node *node,
		const struct group *group);
// Builds a tree from groups by stack. It has a root for each host, thread or whatever else sets the
// groups apart. It goes down from the outermost frames, or `upward` from the innermost. If the
// query names functions, it begins at those instead.
void tree_build(const struct query *query, struct result *result, bool upward, struct tree *ret);
