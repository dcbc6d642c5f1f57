// -v butterfly: a function between its callers and its callees.
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "cli/views/trees.h"
#include "cli/views/view.h"

// The three parts of the view. Each is a root of the tree, with its functions as children.
enum wing {
	CALLERS,
	SELF,
	CALLEES,
	WINGS
};

// Counts a stack for a function in one wing. A recursive stack counts only once: the node's `data`
// is the last stack that it has counted.
static void count_once(struct tree *tree, const struct query *query, const struct result *result,
		       enum wing wing, const struct code *code, const struct group *stack)
{
	struct code alone = *code;
	alone.caller = NULL;
	struct node *node = tree_add_stack(tree, tree->roots[wing], &alone);
	if (wing == SELF && code == stack->key.code) {
		collector_combine(query->collector, node->own, !node->has_own, stack->values);
		node->has_own = true;
	}
	if (node->data != stack)
		tree_count(query, result, node, stack);
	node->data = (void *)stack;
}

static void count_stack(struct tree *tree, const struct query *query, const struct result *result,
			const struct group *stack)
{
	const struct code *callee = NULL;
	for (const struct code *code = stack->key.code; code; code = code->caller) {
		if (code_is_named(code, &query->functions)) {
			if (code->caller)
				count_once(tree, query, result, CALLERS, code->caller, stack);
			count_once(tree, query, result, SELF, code, stack);
			if (callee)
				count_once(tree, query, result, CALLEES, callee, stack);
		}
		callee = code;
	}
}

// Adds a wing's rows up to the limit, and returns how many are left out.
static size_t add_wing(const struct profile *profile, const struct result *result, enum wing wing,
		       const struct node *root, struct table *table)
{
	static const char *const roles[] = { "caller", "self", "callee" };
	size_t room = profile->display.limit ?: SIZE_MAX;
	size_t left_out = 0;
	array_each(node, root->children, root->child_count) {
		if (wing != SELF && !trees_node_passes(&profile->query, result, *node))
			continue;
		if (!room) {
			left_out++;
			continue;
		}
		room--;
		json_t *row = json_pack("{ss}", "role", roles[wing]);
		trees_set_row(profile, result, *node, wing == SELF ? "" : "  ", row);
		table_add_row(table, row);
	}
	return left_out;
}

static void fill(const struct profile *profile, struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	cleanup_tree struct tree tree = tree_begin(query, result);
	for (enum wing wing = 0; wing < WINGS; wing++)
		tree_add_root(&tree);
	array_each(stack, result->groups, result->count)
		count_stack(&tree, query, result, *stack);

	figures_add_columns(profile, FIGURES_TREE, result, table);
	table_add_columns(table, "role");
	trees_add_code_columns(query, table);
	// Sorting reorders the roots too.
	const struct node *roots[] = { tree.roots[CALLERS], tree.roots[SELF], tree.roots[CALLEES] };
	tree_sort(&tree);
	size_t left_out = 0;
	for (enum wing wing = 0; wing < WINGS; wing++)
		left_out += add_wing(profile, result, wing, roots[wing], table);
	if (left_out)
		table->footer = xasprintf("%zu more row%s; %s0 shows all", left_out,
					  plural(left_out), query->collector->name);
}

static struct error *make(struct profile *profile, struct table *table)
{
	profile->query.for_tree = true;
	return view_show_query(profile, fill, table);
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	if (!profile->query.functions.count)
		return error_new("-v butterfly needs -f FUNCTION");
	TRY(grouping_check_only_code(profile));
	return trees_prepare(profile, arguments);
}

const struct shape shape_butterfly = {
	.modifier = "butterfly",
	.summary = "the callers and callees of -f FUNCTION",
	.kinds = ANY_KIND,
	.make = make,
	.hides_interpreter = true,
	.prepare = prepare,
};
