// What the shapes that follow calls have in common.
#include "cli/views/trees.h"

#include <string.h>
#include <sys/param.h>

#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "cli/views/outline.h"
#include "cli/views/row_picker.h"
#include "cli/views/rows.h"
#include "cli/views/tables/units.h"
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

static bool is_found(const struct profile *profile, const struct node *node)
{
	return row_picker_finds(&profile->display, node->key.code->function);
}

// Chooses the nodes to show: the largest that meet the condition and the search, and all their
// callers. A chosen node has its `data` set. Returns how many the limit has left out.
static size_t choose_nodes(const struct profile *profile, const struct result *result,
			   struct tree *tree)
{
	cleanup_free struct node **nodes = NULL;
	size_t count = 0;
	bool by_share = profile->display.is_brief && figures_have_shares(&profile->query) &&
			!filter_has(profile->query.filter, STAGE_SUMS) && !profile->display.search;
	hash_each(node, tree->nodes) {
		bool is_wanted;
		if (by_share)
			is_wanted = node->depth == 1 || result_share(&profile->query, result,
								     node->total) >= LEAST_PERCENT;
		else
			is_wanted = trees_node_passes(&profile->query, result, node);
		if (is_wanted && is_found(profile, node))
			array_push(nodes, count, node);
	}
	size_t wanted = count;
	if (profile->display.limit && !by_share && count > profile->display.limit) {
		array_sort(nodes, count, sizeof(*nodes), compare_weights);
		count = profile->display.limit;
	}
	array_each(chosen, nodes, count)
		for (struct node *node = *chosen; node && !node->data; node = node->key.parent)
			node->data = tree;
	return wanted - count;
}

// Adds up the stacks that pass through a function that the search finds, each stack once.
static void sum_found(const struct profile *profile, const struct node *node, int64_t *sums,
		      bool *is_empty)
{
	if (node->key.code && is_found(profile, node)) {
		collector_combine(profile->query.collector, sums, *is_empty, node->total);
		*is_empty = false;
		return;
	}
	array_each(child, node->children, node->child_count)
		sum_found(profile, *child, sums, is_empty);
}

static void describe_search(const struct profile *profile, const struct result *result,
			    const struct tree *tree, size_t left_out, struct table *table)
{
	const struct query *query = &profile->query;
	int64_t sums[EXPSH_MAX_FIELDS] = { 0 };
	bool is_empty = true;
	array_each(root, tree->roots, tree->root_count)
		sum_found(profile, *root, sums, &is_empty);
	if (!is_empty && figures_have_shares(query)) {
		cleanup_free char *figure =
			units_format(rows_kind(&query->collector->fields[query->order]),
				     collector_value(query->collector, sums, query->order));
		table_add_to_footer(table, "Matches: %s, %.1f%%", figure,
				    result_share(query, result, sums));
	}
	if (left_out)
		table_add_to_footer(table, "%zu smaller node%s too; --rows 0 shows all", left_out,
				    left_out == 1 ? " matches" : "s match");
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
	size_t beyond_limit = choose_nodes(profile, result, &tree);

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
	if (profile->display.search)
		describe_search(profile, result, &tree, beyond_limit, table);
	else if (left && !filter_has(query->filter, STAGE_SUMS))
		table->footer = xasprintf("%zu smaller node%s; %s0 shows all", left, plural(left),
					  query->collector->name);
}
