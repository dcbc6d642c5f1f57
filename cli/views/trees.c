// What the shapes that follow calls have in common.
#include "cli/views/trees.h"

#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "cli/views/outline.h"
#include "cli/views/rows.h"
#include "db/query/filter.h"

// At the prompt, a tree leaves out what has less than this share.
#define LEAST_PERCENT 1.0

struct drawing {
	const struct profile *profile;
	const struct result *result;
	struct table *table;
	json_t *names; // the host, thread or keys that the present tree is of
};

bool trees_accept(const struct profile *profile, const struct shape_arguments *arguments)
{
	(void)profile;
	return !shapes_have_modifier(arguments, "fullstack");
}

struct error *trees_prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	profile->subject.expects_stacks = true;
	TRY(grouping_by_stacks(&profile->query));
	return grouping_set_steps(profile, arguments);
}

static int compare_weights(const void *first, const void *second)
{
	const struct node *a = *(struct node *const *)first, *b = *(struct node *const *)second;
	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	if (a->depth != b->depth)
		return COMPARE(a->depth, b->depth);
	return strcmp(a->key.code->function, b->key.code->function);
}

bool trees_node_passes(const struct query *query, const struct result *result,
		       const struct node *node)
{
	if (!filter_has(query->filter, STAGE_SUMS))
		return true;
	struct group group = *(node->part ?: *result->groups);
	group.key.code = node->key.code;
	group.has_inclusive = true;
	group.inclusive = node->total;
	return filter_passes(query, STAGE_SUMS, result, &group, node->own);
}

// Chooses the nodes to show: the largest that meet the condition, and all their callers. A chosen
// node has its `data` set.
static void choose_nodes(const struct profile *profile, const struct result *result,
			 struct tree *tree)
{
	cleanup_free struct node **nodes = NULL;
	size_t count = 0;
	bool by_share = profile->display.is_brief && figures_have_shares(&profile->query) &&
			!filter_has(profile->query.filter, STAGE_SUMS);
	hash_each(node, tree->nodes) {
		bool is_wanted;
		if (by_share)
			is_wanted = node->depth == 1 || result_share(&profile->query, result,
								     node->total) >= LEAST_PERCENT;
		else
			is_wanted = trees_node_passes(&profile->query, result, node);
		if (is_wanted)
			array_push(nodes, count, node);
	}
	if (profile->display.limit && !by_share && count > profile->display.limit) {
		array_sort(nodes, count, sizeof(*nodes), compare_weights);
		count = profile->display.limit;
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

void trees_set_row(const struct profile *profile, const struct result *result,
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
}

static void add_line(void *context, const struct outline_line *line)
{
	const struct drawing *drawing = context;
	json_t *row = json_copy(drawing->names);
	trees_set_row(drawing->profile, drawing->result, line->node, line->prefix, row);
	json_object_set_new(row, "depth", json_integer((json_int_t)line->node->depth - 1));
	json_object_set_new(row, "parent",
			    line->parent < 0 ? json_null() : json_integer(line->parent));
	table_add_row(drawing->table, row);
}

void trees_add_code_columns(const struct query *query, struct table *table)
{
	table_add_columns(table, "function");
	if (query->grouping.code == CODE_FRAME)
		table_add_columns(table, "statement");
	else if (!query->grouping.series)
		table_add_columns(table, "object");
}

void trees_fill(const struct profile *profile, struct result *result, bool is_inverted,
		struct table *table)
{
	const struct query *query = &profile->query;
	cleanup_tree struct tree tree;
	tree_build(query, result, is_inverted, &tree);
	choose_nodes(profile, result, &tree);

	struct query without_code = *query;
	without_code.grouping.code = CODE_NONE;
	if (query->grouping.steps)
		table_add_columns(table, "@time");
	figures_add_columns(profile, FIGURES_TREE, result, table);
	rows_add_name_columns(&without_code, table);
	trees_add_code_columns(query, table);

	struct drawing drawing = { .profile = profile, .result = result, .table = table };
	struct outline outline = { .is_shown = is_chosen, .add = add_line, .context = &drawing };
	for (size_t i = 0; i < tree.root_count && !*query->cancelled; i++) {
		cleanup_json json_t *names = rows_name(&without_code, tree.roots[i]->part);
		drawing.names = names;
		outline_walk(&outline, tree.roots[i]);
	}
	size_t left = HASH_COUNT(tree.nodes) - outline.count;
	if (left && !filter_has(query->filter, STAGE_SUMS))
		table->footer = xasprintf("%zu smaller node%s; %s0 shows all", left, plural(left),
					  query->collector->name);
}
