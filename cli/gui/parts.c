// Divides a view's figures by thread and time. `SavedParts` in page/saved.ts describes the result.
#include "cli/gui/parts.h"

#include <math.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/listed_figures.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "db/query/filter.h"
#include "db/query/tree.h"

enum {
	MOST_CELLS = 30000,
	MOST_PART_STEPS = 120,
	FEWEST_PART_STEPS = 8
};

struct division {
	const struct profile *profile;
	struct parts_pool *pool;
	struct query query;  // the profile's, by owner and step too
	json_t *row_indexes; // by a row's key
};

static bool can_divide(const struct profile *profile)
{
	const struct query *query = &profile->query;
	const struct grouping *grouping = &query->grouping;
	if (!profile->shape->has_plain_rows && profile->shape->tree == NO_TREE &&
	    !profile->shape->needs_source_text)
		return false;
	if (grouping->steps || grouping->across || grouping->by_call_site ||
	    profile->display.has_summary)
		return false;
	// The parts are summed by thread, process or host, and a host has many of a job's steps.
	if (grouping->who == WHO_STEP)
		return false;
	if (profile->shape->tree != NO_TREE && (grouping->who || grouping->fields))
		return false;
	// The page can fit only samples of time to their total as the query layer does.
	const struct collector *collector = query->collector;
	if (collector->is_sampled &&
	    !field_units_a_second(&collector->fields[collector->views->order]))
		return false;
	return figures_have_shares(query) && !filter_has(query->filter, STAGE_CODE) &&
	       !filter_has(query->filter, STAGE_GROUPS) && !filter_has(query->filter, STAGE_SUMS);
}

static void add_names(json_t *key, const json_t *row, const char *const *names, size_t count)
{
	array_each(name, names, count)
		json_array_append(key, json_object_get(row, *name) ?: json_null());
}

// Returns what tells a row from the view's others.
static char *make_row_key(const struct query *query, const json_t *row)
{
	static const char *const owner[] = { "host", "pid", "thread" };
	static const char *const code[] = { "function", "object", "stack", "parent" };
	static const char *const place[] = { "file", "line" };
	const struct grouping *grouping = &query->grouping;
	cleanup_json json_t *key = json_array();
	json_t *rank = json_object_get(row, "rank");
	if (grouping->who == WHO_RANK && json_is_integer(rank))
		json_array_append(key, rank);
	else if (grouping->who)
		add_names(key, row, owner, LENGTH(owner));
	if (grouping->code)
		add_names(key, row, code, LENGTH(code));
	if (grouping->code == CODE_STATEMENT || grouping->code == CODE_FILE)
		add_names(key, row, place, LENGTH(place));
	for (size_t i = 0; i < query->collector->field_count; i++)
		if (fields_contain(grouping->fields, i))
			json_array_append(key,
					  json_object_get(row, query->collector->fields[i].name));
	return json_dumps(key, TEXT_JSON_FLAGS);
}

static json_t *index_rows(const struct query *query, const struct table *table)
{
	json_t *indexes = json_object();
	size_t index;
	json_t *row;
	json_array_foreach(table->rows, index, row) {
		cleanup_free char *key = make_row_key(query, row);
		json_object_set_new(indexes, key, json_integer((json_int_t)index));
	}
	return indexes;
}

// Returns NULL if the table has no row with these names.
static json_t *find_row(const struct division *division, const json_t *names)
{
	cleanup_free char *key = make_row_key(&division->profile->query, names);
	return json_object_get(division->row_indexes, key);
}

static void add_figures(json_t *cell, const struct collector *collector, const int64_t *values)
{
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_adds_up(collector->fields[i].aggregate))
			json_array_append_new(cell, json_integer(values[i]));
}

static json_t *begin_cell(const struct division *division, const struct result *result,
			  const struct group *part, const int64_t *own)
{
	json_int_t step = (part->key.time - result->from) / result->step;
	json_t *cell = json_pack("[II]", (json_int_t)part->key.who, step);
	add_figures(cell, division->query.collector, own);
	return cell;
}

// Returns a text that two queries of one page share only if their results are the same.
static char *describe_query(const struct profile *profile, const struct query *query)
{
	const struct grouping *grouping = &query->grouping;
	cleanup_free char *functions = strings_join(&query->functions, "\n");
	struct buffer text = { 0 };
	buffer_printf(&text, "collector %u, order %zu, needs %u, frames %d, unfitted %d; ",
		      query->collector->id, query->order, query->needed_fields, query->frames,
		      query->is_unfitted);
	buffer_printf(&text, "code %d, who %d, keys %u, steps %zu, %jd to %jd; ", grouping->code,
		      grouping->who, grouping->fields, grouping->steps, query->span.from.time,
		      query->span.to.time);
	buffer_printf(&text, "%s\n%s\n%s", profile->subject.condition ?: "", query->quantity ?: "",
		      functions);
	return buffer_take(&text);
}

// Takes ownership of the sums, and returns their index.
static json_t *add_to_pool(struct parts_pool *pool, const char *key, json_t *sums)
{
	json_t *index = json_integer((json_int_t)json_array_size(pool->sums));
	json_array_append_new(pool->sums, sums);
	json_object_set_new_nocheck(pool->indexes, key, index);
	return index;
}

static void add_groups(struct division *division, const struct result *result, json_t *cells)
{
	struct query naming = division->profile->query;
	naming.grouping.typical = 0;
	array_each(each, result->groups, result->count) {
		const struct group *group = *each;
		cleanup_json json_t *names = rows_name(&naming, group);
		json_t *row = find_row(division, names);
		if (!row)
			continue;
		json_t *cell = begin_cell(division, result, group, group->values);
		add_figures(cell, naming.collector,
			    group->has_inclusive ? group->inclusive : group->values);
		json_array_append(cell, row);
		json_array_append_new(cells, cell);
	}
}

static void add_nodes(struct division *division, const struct result *result,
		      const struct node *parent, json_t *parent_row, json_t *cells)
{
	array_each(each, parent->children, parent->child_count) {
		const struct node *node = *each;
		cleanup_json json_t *names = json_pack("{sO}", "parent", parent_row);
		rows_name_code(names, node->key.code, CODE_FUNCTION);
		json_t *row = find_row(division, names);
		if (!row)
			continue;
		json_t *cell = begin_cell(division, result, node->part, node->own);
		add_figures(cell, division->query.collector, node->total);
		json_array_append(cell, row);
		json_array_append_new(cells, cell);
		add_nodes(division, result, node, row, cells);
	}
}

// Makes the grouping coarser, for a result that had too many cells. Returns false if it cannot.
static bool coarsen(struct division *division, const struct result *result, size_t cells)
{
	struct grouping *grouping = &division->query.grouping;
	size_t steps = (size_t)((result->to - result->from) / result->step);
	enum who_level coarser = grouping->who == WHO_THREAD ? WHO_PROCESS : WHO_HOST;
	coarser = MAX(coarser, division->profile->query.grouping.who);
	if (steps > FEWEST_PART_STEPS && grouping->steps > FEWEST_PART_STEPS)
		grouping->steps = MAX(steps * MOST_CELLS / cells / 2, FEWEST_PART_STEPS);
	else if (coarser < grouping->who)
		grouping->who = coarser;
	else
		return false;
	return true;
}

// Gives the cells with their steps of time, or NULL if the grouping had to be made coarser.
static struct error *try_cells(struct division *division, json_t **ret)
{
	const struct profile *profile = division->profile;
	cleanup_result struct result result = { 0 };
	TRY(query_run(profile->scope.store, &division->query, &result));
	cleanup_tree struct tree tree = { 0 };
	size_t count = result.count;
	if (profile->shape->tree != NO_TREE) {
		tree_build(&division->query, &result, profile->shape->tree == TREE_UP, &tree);
		count = HASH_COUNT(tree.nodes);
	}
	if (count > MOST_CELLS && coarsen(division, &result, count))
		return NULL;
	json_t *cells = json_array();
	if (profile->shape->tree == NO_TREE)
		add_groups(division, &result, cells);
	array_each(root, tree.roots, tree.root_count)
		add_nodes(division, &result, *root, json_null(), cells);
	const struct grouping *grouping = &division->query.grouping;
	*ret = json_pack("{so sf sf sf si sI}", "cells", cells, "from",
			 (double)result.from / SECOND, "to", (double)result.to / SECOND, "step",
			 (double)result.step / SECOND, "who", grouping->who, "steps",
			 (json_int_t)grouping->steps);
	return NULL;
}

// Gives the division's query the cells' grouping and span, so that totals get the same steps even
// if more data has come meanwhile.
static struct error *add_cells(struct division *division, json_t *parts)
{
	cleanup_free char *query = describe_query(division->profile, &division->query);
	cleanup_free char *rows = json_dumps(division->row_indexes, TEXT_JSON_FLAGS);
	cleanup_free char *key =
		xasprintf("%s\n%d %s", query, division->profile->shape->tree, rows);
	json_t *index = json_object_get(division->pool->indexes, key);
	if (!index) {
		json_t *made = NULL;
		while (!made)
			TRY(try_cells(division, &made));
		index = add_to_pool(division->pool, key, made);
	}
	const json_t *sums = json_array_get(division->pool->sums, json_integer_value(index));
	division->query.grouping.who = json_integer_value(json_object_get(sums, "who"));
	division->query.grouping.steps = json_integer_value(json_object_get(sums, "steps"));
	int64_t from = llround(json_real_value(json_object_get(sums, "from")) * SECOND);
	int64_t to = llround(json_real_value(json_object_get(sums, "to")) * SECOND);
	if (from < to)
		division->query.span = query_subspan(&division->query, from, to);
	json_object_set(parts, "rows", index);
	return NULL;
}

// Returns the keys whose use changes a view's totals: a record may lack a bucket, and counts once
// for each of its peers.
static unsigned find_totalled_keys(const struct query *query)
{
	unsigned keys = 0;
	for (size_t i = 0; i < query->collector->field_count; i++) {
		const struct field *field = &query->collector->fields[i];
		if (field->aggregate == EXPSH_BUCKET || field->role == EXPSH_ROLE_PEER)
			keys |= 1U << i;
	}
	return keys & query->grouping.fields;
}

static struct error *make_totals(const struct division *division, const struct query *query,
				 json_t **ret)
{
	cleanup_result struct result result = { 0 };
	TRY(query_run(division->profile->scope.store, query, &result));
	json_t *cells = json_array();
	json_t *owners = json_object();
	array_each(group, result.groups, result.count) {
		cleanup_free char *id = xasprintf("%jd", (*group)->key.who);
		if (!json_object_get(owners, id))
			json_object_set_new(owners, id,
					    rows_name_owner(*group, query->grouping.who));
		json_array_append_new(cells,
				      begin_cell(division, &result, *group, (*group)->values));
	}
	*ret = json_pack("{so so}", "cells", cells, "owners", owners);
	return NULL;
}

// Sums all code, or only these functions, whatever the view's own -f and limit of rows.
static struct error *add_totals(struct division *division, struct strings functions,
				const char *name, json_t *parts)
{
	struct query query = division->query;
	query.functions = functions;
	query.needed_fields = 0;
	query.frames = FRAMES_ALL;
	query.grouping.code = CODE_NONE;
	query.grouping.fields = find_totalled_keys(&query);
	cleanup_free char *key = describe_query(division->profile, &query);
	json_t *index = json_object_get(division->pool->indexes, key);
	if (!index) {
		json_t *made = NULL;
		TRY(make_totals(division, &query, &made));
		index = add_to_pool(division->pool, key, made);
	}
	json_object_set(parts, name, index);
	return NULL;
}

// The query layer fits samples to the CPU time that was charged. If it does so once for the whole
// view, the page can do the same for its selection, and the parts must be left as they are.
static bool is_fitted_once(const struct query *query)
{
	const struct grouping *grouping = &query->grouping;
	return query->collector->is_sampled && grouping->code && !grouping->who &&
	       !grouping->fields;
}

static struct error *add_unsampled(struct division *division, json_t *parts)
{
	cleanup_strings struct strings functions = { 0 };
	strings_add(&functions, ":" UNSAMPLED); // it has no object
	return add_totals(division, functions, "unsampled", parts);
}

static json_t *list_figures(const struct profile *profile)
{
	const struct collector *collector = profile->query.collector;
	json_t *figures = json_array();
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (!aggregate_adds_up(field->aggregate))
			continue;
		json_t *figure = json_pack("{sf sb}", "scale", field_units_a_second(field) ?: 1,
					   "is_in_title", listed_figures_have(profile, i));
		row_set_text(figure, "name", field->name);
		row_set_text(figure, "time_of",
			     field_units_a_second(field) ? field->summary : NULL);
		json_array_append_new(figures, figure);
	}
	return figures;
}

// Lists the columns that say what a row is. A key of the row's largest part is not among them.
static json_t *list_keys(const struct query *query)
{
	struct query naming = *query;
	naming.grouping.typical = 0;
	cleanup_table struct table names = { 0 };
	rows_add_name_columns(&naming, &names);
	json_t *keys = json_pack("[ssss]", "program", "line", "text", "object");
	if (query->grouping.code == CODE_STACK) // as a tree's nodes are named
		json_array_append_new(keys, json_string("function"));
	array_each(column, names.columns, names.column_count)
		json_array_append_new(keys, text_to_json(column->key));
	return keys;
}

struct error *parts_make(const struct profile *profile, const struct table *table,
			 struct parts_pool *pool, json_t **ret)
{
	static const char *const levels[] = { [WHO_HOST] = "host",
					      [WHO_PROCESS] = "process",
					      [WHO_RANK] = "process",
					      [WHO_THREAD] = "thread" };
	if (!can_divide(profile))
		return NULL;
	cleanup_json json_t *row_indexes = index_rows(&profile->query, table);
	struct division division = { profile, pool, profile->query, row_indexes };
	struct grouping *grouping = &division.query.grouping;
	grouping->who = WHO_THREAD;
	grouping->steps = MOST_PART_STEPS;
	grouping->series = 0;
	grouping->typical = 0;
	bool ignores_code = !grouping->code && !profile->query.functions.count;
	division.query.is_unfitted = ignores_code || is_fitted_once(&profile->query);

	cleanup_json json_t *parts = json_object();
	TRY(add_cells(&division, parts));
	TRY(add_totals(&division, (struct strings){ 0 }, "totals", parts));
	if (is_fitted_once(&profile->query))
		TRY(add_unsampled(&division, parts));
	json_object_set_new(parts, "figures", list_figures(profile));
	json_object_set_new(parts, "keys", list_keys(&profile->query));
	// Shares of samples are always those of their time.
	const struct collector *collector = profile->query.collector;
	size_t share = collector->is_sampled ? collector->views->order : profile->query.order;
	row_set_text(parts, "share", collector->fields[share].name);
	row_set_text(parts, "quantity", profile->query.quantity);
	row_set_text(parts, "level", levels[grouping->who]);
	json_object_set_new(parts, "by_inclusive", json_boolean(profile->query.by_inclusive));
	*ret = take_ptr(parts);
	return NULL;
}
