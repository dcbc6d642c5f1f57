// Stacks, merged into trees.
#pragma once

#include "db/query/query.h"

struct node {
	struct {
		struct node *parent;
		const struct code *code; // without callers; NULL in a root
	} key;
	const struct group *part; // one of those that its root stands for
	struct node **children;	  // largest first
	size_t child_count, depth;
	bool inlined, has_own, has_total;
	int64_t *own, *total; // of the stacks that end here, and that pass through
	struct step *series;  // of the total
	double weight;	      // what sorts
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
// Adds the way from a stack's outermost frame to its innermost, and gives the end of it.
struct node *tree_add_stack(struct tree *tree, struct node *root, const struct code *stack);
void tree_sort(struct tree *tree);
void tree_clear(struct tree *tree);
#define cleanup_tree __attribute__((cleanup(tree_clear)))

// An empty tree for a query's groups, and the adding of one to a node's total.
struct tree tree_begin(const struct query *query, struct result *result);
void tree_count(const struct query *query, const struct result *result, struct node *node,
		const struct group *group);
// From groups by stack, with a root for each of whatever else they are by. A tree goes down from
// the outermost frames, or up from the innermost; or from the query's functions, if it has any.
void tree_build(const struct query *query, struct result *result, bool upward, struct tree *ret);
