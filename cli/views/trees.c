// The views that follow calls.
#include "cli/views/trees.h"

#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/outline.h"
#include "cli/views/rows.h"
#include "db/query/filter.h"

// At the prompt, a tree leaves out what has less than this share.
#define LEAST_PERCENT 1.0

struct drawing {
	const struct profile *profile;
	const struct result *result;
	struct table *table;
	json_t *names; // of the root
};

static int compare_weights(const void *first, const void *second)
{
	const struct node *a = *(struct node *const *)first, *b = *(struct node *const *)second;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->depth, b->depth) ?: strcmp(a->key.code->function, b->key.code->function);
}

static bool passes(const struct query *query, const struct result *result, const struct node *node)
{
	if (!filter_has(query->filter, STAGE_SUMS))
		return true;
	struct group like = *(node->part ?: *result->groups);
	like.key.code = node->key.code;
	like.has_inclusive = true;
	like.inclusive = node->total;
	return filter_passes(query, STAGE_SUMS, result, &like, node->own);
}

// Marks the largest nodes that pass, and the way to them, through their data.
static void choose_nodes(const struct profile *profile, const struct result *result,
			 struct tree *tree)
{
	cleanup_free struct node **nodes = NULL;
	size_t count = 0;
	bool by_share = profile->is_brief && figures_have_shares(&profile->query) &&
			!filter_has(profile->query.filter, STAGE_SUMS);
	hash_each(node, tree->nodes)
		if (by_share ? node->depth == 1 || result_share(&profile->query, result,
								node->total) >= LEAST_PERCENT
			     : passes(&profile->query, result, node))
			array_push(nodes, count, node);
	if (profile->limit && !by_share && count > profile->limit) {
		array_sort(nodes, count, sizeof(*nodes), compare_weights);
		count = profile->limit;
	}
	array_each(chosen, nodes, count)
		for (struct node *node = *chosen; node && !node->data; node = node->key.parent)
			node->data = tree;
}

static bool is_chosen(void *context, const struct node *node)
{
	(void)context;
	return node->data;
}

static json_t *make_row(const struct profile *profile, const struct result *result,
			const struct node *node, const char *prefix, json_t *row)
{
	const struct query *query = &profile->query;
	rows_name_code(row, node->key.code,
		       query->grouping.code == CODE_FRAME ? CODE_STATEMENT : CODE_FUNCTION);
	json_object_set_new(row, "inlined", json_boolean(node->inlined));
	row_show(row, "function", "%s%s%s", prefix, node->key.code->function,
		 node->inlined ? " (inlined)" : "");
	figures_set(row, query, result, node->own, node->total);
	figures_set_series(row, query, result, node->series);
	if (!node->has_own)
		row_show(row, query->collector->fields[query->order].name, "%s", "");
	return row;
}

static void add_line(void *context, const struct outline_line *line)
{
	const struct drawing *drawing = context;
	json_t *row = make_row(drawing->profile, drawing->result, line->node, line->prefix,
			       json_copy(drawing->names));
	json_object_set_new(row, "depth", json_integer((json_int_t)line->node->depth - 1));
	json_object_set_new(row, "parent",
			    line->parent < 0 ? json_null() : json_integer(line->parent));
	table_add_row(drawing->table, row);
}

static void add_code_columns(const struct query *query, struct table *table)
{
	table_add_columns(table, query->grouping.code == CODE_FRAME ? "function statement"
				 : query->grouping.series	    ? "function"
								    : "function object");
}

void trees_fill(const struct profile *profile, struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	cleanup_tree struct tree tree;
	tree_build(query, result, profile->shape == SHAPE_TRACEBACK, &tree);
	choose_nodes(profile, result, &tree);

	struct query apart = *query;
	apart.grouping.code = CODE_NONE;
	if (query->grouping.steps)
		table_add_columns(table, "@time");
	figures_add_columns(profile, FIGURES_TREE, result, table);
	rows_add_name_columns(&apart, table);
	add_code_columns(query, table);

	struct drawing drawing = { profile, result, table, NULL };
	struct outline outline = { is_chosen, add_line, &drawing, 0 };
	for (size_t i = 0; i < tree.root_count && !*query->cancelled; i++) {
		cleanup_json json_t *names = drawing.names = rows_name(&apart, tree.roots[i]->part);
		outline_walk(&outline, tree.roots[i]);
	}
	size_t left = HASH_COUNT(tree.nodes) - outline.count;
	if (left && !filter_has(query->filter, STAGE_SUMS))
		table->footer = xasprintf("%zu smaller node%s; %s0 shows all", left, plural(left),
					  query->collector->name);
}

enum {
	CALLERS,
	SELF,
	CALLEES,
	WINGS
};

// Once for each stack, however often it passes here.
static void count_once(struct tree *tree, const struct query *query, const struct result *result,
		       size_t wing, const struct code *code, const struct group *group)
{
	struct code alone = *code;
	alone.caller = NULL;
	struct node *node = tree_add_stack(tree, tree->roots[wing], &alone);
	if (wing == SELF && code == group->key.code) {
		collector_combine(query->collector, node->own, !node->has_own, group->values);
		node->has_own = true;
	}
	if (node->data != group)
		tree_count(query, result, node, group);
	node->data = (void *)group;
}

void trees_fill_butterfly(const struct profile *profile, struct result *result, struct table *table)
{
	static const char *const roles[] = { "caller", "self", "callee" };
	const struct query *query = &profile->query;
	cleanup_tree struct tree tree = tree_begin(query, result);
	for (size_t wing = 0; wing < WINGS; wing++)
		tree_add_root(&tree);
	array_each(group, result->groups, result->count) {
		for (const struct code *code = (*group)->key.code, *callee = NULL; code;
		     callee = code, code = code->caller) {
			if (!code_is_named(code, &query->functions))
				continue;
			const struct code *wings[] = { code->caller, code, callee };
			for (size_t wing = 0; wing < WINGS; wing++)
				if (wings[wing])
					count_once(&tree, query, result, wing, wings[wing], *group);
		}
	}

	figures_add_columns(profile, FIGURES_TREE, result, table);
	table_add_columns(table, "role");
	add_code_columns(query, table);
	const struct node *wings[] = { tree.roots[CALLERS], tree.roots[SELF], tree.roots[CALLEES] };
	tree_sort(&tree);
	size_t left = 0;
	for (size_t wing = 0; wing < WINGS; wing++) {
		size_t count = 0;
		array_each(node, wings[wing]->children, wings[wing]->child_count) {
			if (wing != SELF && !passes(query, result, *node))
				continue;
			if (count++ >= (profile->limit ?: SIZE_MAX))
				left++;
			else
				table_add_row(table,
					      make_row(profile, result, *node,
						       wing == SELF ? "" : "  ",
						       json_pack("{ss}", "role", roles[wing])));
		}
	}
	if (left)
		table->footer = xasprintf("%zu more row%s; %s0 shows all", left, plural(left),
					  query->collector->name);
}
