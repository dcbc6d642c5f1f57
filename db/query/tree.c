// Stacks, merged into trees.
#include "db/query/tree.h"

#include "db/query/group.h"

static struct node *node_new(const struct tree *tree, struct node *parent, const struct code *code)
{
	struct node *node = xcalloc(1, sizeof(*node) + 2 * tree->field_count * sizeof(int64_t));
	*node = (struct node){ .key = { parent, code },
			       .own = node->values,
			       .total = node->values + tree->field_count };
	if (parent) {
		node->part = parent->part;
		node->depth = parent->depth + 1;
	}
	return node;
}

struct node *tree_add_root(struct tree *tree)
{
	return *array_push(tree->roots, tree->root_count, node_new(tree, NULL, NULL));
}

// Returns the parent's child for a frame, and adds it if it is new.
static struct node *child_of(struct tree *tree, struct node *parent, const struct code *frame)
{
	struct code alone = *frame;
	alone.caller = NULL;
	alone.inlined = false;
	const struct code *code =
		codebook_reduce(tree->book, codebook_add(tree->book, &alone), tree->level);
	struct node like = { .key = { parent, code } };
	struct node *node;
	HASH_FIND(hh, tree->nodes, &like.key, sizeof(like.key), node);
	if (!node) {
		node = node_new(tree, parent, code);
		node->inlined = true;
		array_push(parent->children, parent->child_count, node);
		HASH_ADD(hh, tree->nodes, key, sizeof(node->key), node);
	}
	if (!frame->inlined)
		node->inlined = false;
	return node;
}

// Adds a stack below the root, from its frame `top` inward, and returns the innermost node. With
// NULL for `top` it adds the whole stack.
static struct node *add_down(struct tree *tree, struct node *root, const struct code *stack,
			     const struct code *top)
{
	struct node *parent = root;
	if (stack->caller && stack != top)
		parent = add_down(tree, root, stack->caller, top);
	return child_of(tree, parent, stack);
}

struct node *tree_add_stack(struct tree *tree, struct node *root, const struct code *stack)
{
	return add_down(tree, root, stack, NULL);
}

static int compare_nodes(const void *first, const void *second)
{
	const struct node *a = *(struct node *const *)first;
	const struct node *b = *(struct node *const *)second;
	int order = COMPARE(b->weight, a->weight);
	if (!order && a->key.code)
		order = strcmp(a->key.code->function, b->key.code->function);
	return order;
}

void tree_sort(struct tree *tree)
{
	array_sort(tree->roots, tree->root_count, sizeof(struct node *), compare_nodes);
	array_each(root, tree->roots, tree->root_count)
		array_sort((*root)->children, (*root)->child_count, sizeof(struct node *),
			   compare_nodes);
	hash_each(node, tree->nodes)
		array_sort(node->children, node->child_count, sizeof(struct node *), compare_nodes);
}

static void node_free(struct node *node)
{
	free(node->children);
	free(node->series);
	free(node);
}

void tree_clear(struct tree *tree)
{
	hash_free(tree->nodes, node_free);
	array_each(root, tree->roots, tree->root_count)
		node_free(*root);
	free(tree->roots);
}

struct tree tree_begin(const struct query *query, struct result *result)
{
	return (struct tree){ .book = &result->book,
			      .level = query->grouping.code == CODE_FRAME ? CODE_STATEMENT
									  : CODE_FUNCTION,
			      .field_count = query->collector->field_count };
}

void tree_count(const struct query *query, const struct result *result, struct node *node,
		const struct group *group)
{
	collector_combine(query->collector, node->total, !node->has_total, group->values);
	series_add(query, result, &node->series, group->series);
	node->has_total = true;
	node->weight = collector_value(query->collector, node->total, query->order);
}

// Adds a stack's path to the tree, and returns the path's last node. If the stack's innermost frame
// is on the path, sets *owner to that frame's node.
static struct node *add_path(struct tree *tree, const struct query *query, bool upward,
			     struct node *root, const struct code *stack, struct node **owner)
{
	const struct code *innermost = NULL;
	const struct code *outermost = NULL;
	for (const struct code *code = stack; code; code = code->caller) {
		if (!code_is_named(code, &query->functions))
			continue;
		if (!innermost)
			innermost = code;
		outermost = code;
	}
	if (!upward) {
		*owner = add_down(tree, root, stack, outermost);
		return *owner;
	}
	struct node *node = root;
	for (const struct code *code = innermost; code; code = code->caller) {
		node = child_of(tree, node, code);
		if (code == stack)
			*owner = node;
	}
	return node;
}

void tree_build(const struct query *query, struct result *result, bool upward, struct tree *ret)
{
	const struct collector *collector = query->collector;
	*ret = tree_begin(query, result);
	struct group *parts = NULL;
	for (size_t i = 0; i < result->count && !*query->cancelled; i++) {
		const struct group *group = result->groups[i];
		struct group like = *group;
		like.key.code = NULL;
		struct group *part = group_get(&parts, collector, &like, group->values);
		// Here `visitor` holds the root for the part.
		if (!part->visitor)
			part->visitor = tree_add_root(ret);
		struct node *root = (struct node *)part->visitor;
		root->part = group;
		struct node *owner = NULL;
		struct node *last = add_path(ret, query, upward, root, group->key.code, &owner);
		for (struct node *node = last; node; node = node->key.parent)
			tree_count(query, result, node, group);
		if (owner) {
			collector_combine(collector, owner->own, !owner->has_own, group->values);
			owner->has_own = true;
		}
	}
	hash_free(parts, group_free);
	tree_sort(ret);
}
