// Sets views side by side, matches their rows, and tells real changes from sampling noise.
#include "cli/views/compare.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/views/compare_balance.h"
#include "cli/views/compare_scaling.h"
#include "cli/views/compare_values.h"
#include "cli/views/figures.h"
#include "cli/views/listed_figures.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "cli/views/tables/units.h"
#include "db/query/tree.h"

// How often equal runs may be said to differ, in any of their rows.
#define FALSE_ALARMS 0.001

// One row's figures on one side.
struct figure {
	bool is_there;
	int64_t values[EXPSH_MAX_FIELDS];
	double value, percent;
	struct balance balance;
	const struct group **groups; // those that it sums, while its side is being read
	size_t group_count;
};

// One row, on all sides.
struct match {
	char *key;
	json_t *names;
	size_t number;		    // in order of finding, from 1
	const struct match *caller; // in a comparison of trees, the node above; or NULL
	size_t side; // the one that is furthest from the baseline, which the next three are about
	double change;
	double percent_change; // in percentage points
	double error;	       // the standard error of percent_change
	double weight;	       // by which rows are ordered
	bool is_noise;	       // chance explains the change of share
	bool is_change_noise;  // chance explains the change of the figure itself
	UT_hash_handle hh;
	struct figure figures[];
};

struct work {
	const struct comparison *comparison;
	const struct query *query; // the baseline's
	struct match *table;
	int64_t totals[COMPARE_MOST_SIDES][EXPSH_MAX_FIELDS];
	int samples;	       // the field that counts samples, or -1
	bool judges_scaling;   // of each row
	struct table formulas; // a column for each of the view's formulas that some side has
};

struct side *compare_add_side(struct comparison *comparison, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *label = xvasprintf(format, args);
	va_end(args);
	return array_push(comparison->sides, comparison->count, { .label = label });
}

void compare_clear(struct comparison *comparison)
{
	array_each(side, comparison->sides, comparison->count) {
		profile_clear(&side->profile);
		free(side->label);
	}
	free(comparison->sides);
}

char *compare_key(const char *name, size_t side)
{
	return xasprintf("%s_%zu", name, side + 1);
}

void compare_set(json_t *row, const char *name, size_t side, json_t *value)
{
	cleanup_free char *key = compare_key(name, side);
	json_object_set_new(row, key, value ?: json_null());
}

void compare_prefer_rank(json_t *names)
{
	if (json_is_integer(json_object_get(names, "rank")))
		json_object_del(names, "host");
}

// Another build may have made other clones of a function.
static void drop_clone_suffix(json_t *name)
{
	static const char *const suffixes[] = { " [clone ", ".constprop.", ".isra.", ".part.",
						".cold",    ".lto_priv.",  ".llvm." };
	if (!json_is_string(name))
		return;
	array_each(suffix, suffixes, LENGTH(suffixes)) {
		const char *text = json_string_value(name);
		const char *found = strstr(text, *suffix);
		if (found)
			json_string_setn(name, text, found - text);
	}
}

// Returns the text by which rows are matched: their names, without those that may differ for the
// same code in another run or on another host.
static char *make_match_key(const struct grouping *grouping, json_t *names)
{
	cleanup_json json_t *identity = json_copy(names);
	json_object_del(identity, "path");
	json_object_del(identity, "inlined");
	if (!grouping->fields) { // a collector's own key may have one of these names
		json_object_del(identity, "command");
		json_object_del(identity, "name");
	}
	if (grouping->who)
		compare_prefer_rank(identity);
	if (grouping->code != CODE_OBJECT)
		json_object_del(identity, "object");
	if (grouping->code == CODE_STATEMENT)
		json_object_del(identity, "file");
	return json_dumps(identity, TEXT_JSON_FLAGS);
}

// Returns the row that has this key. If it is new, it gets these names.
static struct match *intern_match(struct work *work, const char *key, json_t *names)
{
	struct match *match;
	HASH_FIND_STR(work->table, key, match);
	if (match)
		return match;
	match = xcalloc(1, sizeof(*match) + work->comparison->count * sizeof(struct figure));
	*match = (struct match){ .key = xstrdup(key),
				 .names = json_incref(names),
				 .number = HASH_COUNT(work->table) + 1 };
	HASH_ADD_STR(work->table, key, match);
	return match;
}

static struct match *find_match(struct work *work, const struct query *query,
				const struct group *group)
{
	cleanup_json json_t *names = rows_name(query, group);
	json_t *stack = json_object_get(names, "stack");
	const char *key;
	json_t *value;
	void *next;
	json_object_foreach_safe(names, next, key, value)
	{
		cleanup_free char *word = xasprintf(" %s ", key);
		if (strstr(work->comparison->ignored_keys, word))
			json_object_del(names, key);
	}
	drop_clone_suffix(json_object_get(names, "function"));
	for (size_t i = 0; i < json_array_size(stack); i++)
		drop_clone_suffix(json_array_get(stack, i));

	cleanup_free char *text = make_match_key(&query->grouping, names);
	return intern_match(work, text, names);
}

static void work_clear(struct work *work)
{
	struct match *first = work->table;
	HASH_CLEAR(hh, work->table);
	hash_each(match, first) {
		for (size_t i = 0; i < work->comparison->count; i++)
			balance_clear(&match->figures[i].balance);
		json_decref(match->names);
		free(match->key);
		free(match);
	}
	table_clear(&work->formulas);
}

static bool is_alike(const struct query *a, const struct query *b)
{
	if (a->collector->field_count != b->collector->field_count || a->order != b->order)
		return false;
	if (a->grouping.code != b->grouping.code || a->grouping.who != b->grouping.who ||
	    a->grouping.fields != b->grouping.fields || a->grouping.across != b->grouping.across)
		return false;
	for (size_t i = 0; i < a->collector->field_count; i++) {
		const struct field *first = &a->collector->fields[i];
		const struct field *second = &b->collector->fields[i];
		if (strcmp(first->name, second->name) != 0 ||
		    strcmp(first->unit, second->unit) != 0)
			return false;
	}
	return true;
}

static void add_to_figure(const struct query *query, const struct result *result,
			  const int64_t *values, struct figure *figure)
{
	collector_combine(query->collector, figure->values, !figure->is_there, values);
	figure->is_there = true;
	figure->value = collector_value(query->collector, figure->values, query->order);
	figure->percent = result_share(query, result, figure->values);
}

// With inclusive figures, the rows of a tree's comparison are its nodes, and not its whole stacks.
static bool compares_nodes(const struct profile *profile)
{
	const struct grouping *grouping = &profile->query.grouping;
	bool is_one_tree = !grouping->who && !grouping->fields && !grouping->steps;
	return profile->shape->tree != NO_TREE && profile->query.by_inclusive &&
	       grouping->code == CODE_STACK && is_one_tree && !grouping->across;
}

// Nodes are matched by the names along their paths, whatever object those are in.
static void take_children(struct work *work, size_t index, const struct result *result,
			  const struct node *node, const struct match *caller)
{
	const struct query *query = &work->comparison->sides[index].profile.query;
	array_each(child, node->children, node->child_count) {
		cleanup_json json_t *names = json_object();
		rows_name_code(names, (*child)->key.code, CODE_FUNCTION);
		json_t *function = json_object_get(names, "function");
		drop_clone_suffix(function);
		cleanup_free char *key = xasprintf("%zu %s", caller ? caller->number : 0,
						   json_string_value(function));
		struct match *match = intern_match(work, key, names);
		match->caller = caller;
		// The page leads to a function's source in the last side that has it.
		json_object_update(match->names, names);
		add_to_figure(query, result, (*child)->total, &match->figures[index]);
		take_children(work, index, result, *child, match);
	}
}

static void take_nodes(struct work *work, size_t index, struct result *result)
{
	const struct profile *profile = &work->comparison->sides[index].profile;
	cleanup_tree struct tree tree;
	tree_build(&profile->query, result, profile->shape->tree == TREE_UP, &tree);
	array_each(root, tree.roots, tree.root_count)
		take_children(work, index, result, *root, NULL);
}

static void take_groups(struct work *work, size_t index, const struct result *result)
{
	const struct query *query = &work->comparison->sides[index].profile.query;
	for (size_t i = 0; i < result->count && !*query->cancelled; i++) {
		const struct group *group = result->groups[i];
		bool is_inclusive = query->by_inclusive && group->has_inclusive;
		if (!is_inclusive && !group->has_own)
			continue;
		struct figure *figure = &find_match(work, query, group)->figures[index];
		add_to_figure(query, result, is_inclusive ? group->inclusive : group->values,
			      figure);
		if (query->grouping.across)
			array_push(figure->groups, figure->group_count, group);
	}
	hash_each(match, work->table) {
		struct figure *figure = &match->figures[index];
		if (figure->groups)
			balance_find(query, result, figure->groups, figure->group_count,
				     &figure->balance);
		free(take_ptr(figure->groups));
	}
}

static struct error *take_side(struct work *work, size_t index)
{
	struct side *side = &work->comparison->sides[index];
	struct side *first = work->comparison->sides;
	struct query *query = &side->profile.query;
	if (query->grouping.singly || query->grouping.series || !side->profile.shape->is_comparable)
		return error_new(
			"only sums can be compared: by code, stacks, keys, hosts, threads or time");
	query->grouping.typical = 0;
	if (!is_alike(work->query, query))
		return error_new(
			"%s and %s are different kinds of view\n  Name one that both have.",
			first->label, side->label);

	cleanup_result struct result result = { 0 };
	TRY(profile_run(&side->profile, &result));
	memcpy(work->totals[index], result.totals, sizeof(result.totals));
	if (compares_nodes(&side->profile))
		take_nodes(work, index, &result);
	else
		take_groups(work, index, &result);
	if (!work->formulas.column_count)
		listed_figures_add_columns(&side->profile, &result, &work->formulas);
	if (scaling_applies(work->comparison))
		TRY(scaling_measure(side, &result));
	cleanup_strings struct strings warnings = side->profile.warnings;
	side->profile.warnings = (struct strings){ 0 };
	// A side that is a host has warnings that already begin with its name.
	cleanup_free char *label = xasprintf("%s: ", side->label);
	array_each(warning, warnings.items, warnings.count)
		strings_addf(&first->profile.warnings, "%s%s",
			     starts_with(*warning, label) ? "" : label, *warning);
	return *query->cancelled ? error_new("interrupted") : NULL;
}

// Whether chance explains a difference with that standard error. Bonferroni's correction allows for
// the many rows and sides.
static bool is_chance(const struct work *work, double difference, double error)
{
	double tests = HASH_COUNT(work->table) * (double)(work->comparison->count - 1);
	return difference <= 0 || erfc(difference / error / M_SQRT2) * tests > FALSE_ALARMS;
}

static double count_samples(const struct work *work, size_t side)
{
	return work->samples < 0 ? 0 : (double)work->totals[side][work->samples];
}

// How much of the figure one sample stands for on a side, or 0 if it has no samples.
static double find_period(const struct work *work, size_t side)
{
	const struct query *query = work->query;
	double samples = count_samples(work, side);
	double total = collector_value(query->collector, work->totals[side], query->order);
	return samples > 0 ? fabs(total) / samples : 0;
}

// The test for two Poisson counts, each of samples at its side's rate, with a continuity
// correction.
static bool is_change_noise(const struct work *work, const struct match *match)
{
	if (work->samples < 0)
		return false;
	double base = match->figures->value;
	for (size_t i = 1; i < work->comparison->count; i++) {
		double other = match->figures[i].value;
		double periods = find_period(work, 0) + find_period(work, i);
		double error = sqrt(fabs(base + other) / 2 * periods);
		if (!is_chance(work, fabs(other - base) - periods / 2, error))
			return false;
	}
	return true;
}

// Finds the side that differs most from the baseline, and whether chance explains the differences.
// Shares get the test for two proportions, with a continuity correction.
static void judge(const struct work *work, struct match *match)
{
	const struct figure *base = match->figures;
	double furthest = -1;
	match->is_noise = work->samples >= 0;
	match->is_change_noise = is_change_noise(work, match);
	for (size_t i = 1; i < work->comparison->count; i++) {
		const struct figure *other = &match->figures[i];
		double points = other->percent - base->percent;
		double error = 0;
		double base_samples = count_samples(work, 0);
		double other_samples = count_samples(work, i);
		if (base_samples > 0 && other_samples > 0) {
			double pooled =
				(base->percent * base_samples + other->percent * other_samples) /
				(base_samples + other_samples) / 100;
			double spread = 1 / base_samples + 1 / other_samples;
			error = sqrt(MAX(pooled * (1 - pooled), 0) * spread);
			if (!is_chance(work, fabs(points) / 100 - spread, error))
				match->is_noise = false;
		}
		double distance =
			work->samples < 0 ? fabs(other->value - base->value) : fabs(points);
		if (distance > furthest) {
			furthest = distance;
			match->side = i;
			match->change = other->value - base->value;
			match->percent_change = points;
			match->error = 100 * error;
		}
	}
}

// The result borrows `times`, which has room for each side.
static struct scaling judge_scaling(const struct work *work, const struct match *match,
				    double *times)
{
	double periods[COMPARE_MOST_SIDES];
	for (size_t i = 0; i < work->comparison->count; i++) {
		times[i] = match->figures[i].balance.most;
		periods[i] = find_period(work, i);
	}
	return scaling_judge(work->comparison, times, periods);
}

static int compare_matches(const void *first, const void *second)
{
	const struct match *a = *(struct match *const *)first, *b = *(struct match *const *)second;
	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	if (a->figures->value != b->figures->value)
		return COMPARE(b->figures->value, a->figures->value);
	return strcmp(a->key, b->key);
}

// Samples are compared by share, unless no share has changed. When one share rises, the others
// must fall: so of the two largest changes, if they are equal within noise, the rise is the cause.
static void rank(const struct work *work, struct match **matches, size_t count)
{
	bool by_share = false;
	array_each(match, matches, count) {
		judge(work, *match);
		if (work->samples >= 0 && !(*match)->is_noise)
			by_share = true;
	}
	array_each(match, matches, count)
		(*match)->weight = fabs(by_share ? (*match)->percent_change : (*match)->change);
	array_sort(matches, count, sizeof(*matches), compare_matches);
	if (!by_share || count < 2)
		return;
	struct match *top = matches[0];
	struct match *next = matches[1];
	if (top->percent_change < 0 && next->percent_change > 0 &&
	    top->weight - next->weight <= 2 * top->error) {
		matches[0] = next;
		matches[1] = top;
	}
}

static void rank_by_lost_time(const struct work *work, struct match **matches, size_t count)
{
	array_each(match, matches, count) {
		double times[COMPARE_MOST_SIDES];
		judge(work, *match);
		(*match)->weight = judge_scaling(work, *match, times).lost;
	}
	array_sort(matches, count, sizeof(*matches), compare_matches);
}

static void add_side_column(struct table *table, const char *name, size_t side,
			    enum column_kind kind, const char *label)
{
	cleanup_free char *key = compare_key(name, side);
	table_add_column(table, key, kind)->label = xstrdup(label);
}

static void add_side_columns(const struct work *work, size_t side, struct table *table)
{
	const struct comparison *comparison = work->comparison;
	const struct query *query = work->query;
	cleanup_free char *label = scaling_applies(comparison)
					   ? scaling_label(comparison, side)
					   : xstrdup(comparison->sides[side].label);
	if (balance_is_chosen(&comparison->sides->profile)) {
		balance_add_columns(&comparison->sides->profile, side, label, table);
	} else if (work->judges_scaling) {
		scaling_add_side_columns(comparison, side, table);
	} else {
		add_side_column(table, "value", side,
				rows_kind(&query->collector->fields[query->order]), label);
		if (figures_have_shares(query))
			add_side_column(table, "percent", side, COLUMN_SHARE, "share");
	}
	array_each(formula, work->formulas.columns, work->formulas.column_count)
		add_side_column(table, formula->key, side, formula->kind, formula->key);
}

static bool all_rows_are_ranks(const struct work *work)
{
	hash_each(match, work->table)
		if (!json_is_integer(json_object_get(match->names, "rank")))
			return false;
	return work->table && work->query->grouping.who;
}

// Rows of ranks are named by rank alone: the host may differ between the sides.
static void add_name_columns(const struct work *work, struct table *table)
{
	const struct query *query = work->query;
	if (query->grouping.steps)
		table_add_columns(table, "@time");
	bool are_ranks = all_rows_are_ranks(work);
	if (are_ranks)
		table_add_columns(table, "#rank");
	cleanup_table struct table names = { 0 };
	rows_add_name_columns(query, &names);
	array_each(column, names.columns, names.column_count) {
		const char *key = column->key;
		bool is_path = compares_nodes(&work->comparison->sides->profile);
		if (!work->table || (!is_path && !json_object_get(work->table->names, key)))
			continue;
		if (!strcmp(key, "object") && query->grouping.code != CODE_OBJECT)
			continue;
		if (are_ranks && (!strcmp(key, "rank") || !strcmp(key, "host")))
			continue;
		table_add_column(table, key, column->kind);
	}
}

static void add_columns(const struct work *work, struct table *table)
{
	const struct query *query = work->query;
	for (size_t i = 0; i < work->comparison->count; i++)
		add_side_columns(work, i, table);
	if (work->judges_scaling) {
		scaling_add_verdict_columns(table);
	} else {
		table_add_column(table, "change",
				 rows_kind(&query->collector->fields[query->order]));
		if (figures_have_shares(query))
			table_add_column(table, "percent_change", COLUMN_NUMBER)->label =
				xstrdup("points");
	}
	add_name_columns(work, table);
}

static void set_side_figures(json_t *row, const struct work *work, size_t side,
			     const struct figure *figure)
{
	const struct query *query = work->query;
	compare_set(row, "value", side, rows_value(query->collector, figure->values, query->order));
	if (figures_have_shares(query))
		compare_set(row, "percent", side, rows_percent(figure->percent));
	if (query->grouping.across)
		balance_set(row, side, &figure->balance);
	cleanup_json json_t *formulas = json_object();
	listed_figures_set(formulas, &work->comparison->sides[side].profile, figure->values);
	const char *name;
	json_t *value;
	json_object_foreach(formulas, name, value)
		compare_set(row, name, side, json_incref(value));
}

// The page links the nodes by their numbers. Other readers get each one's path as a stack.
static void name_node(const struct work *work, const struct match *match, json_t *row)
{
	if (work->comparison->is_for_page) {
		json_object_set_new(row, "node", json_integer((json_int_t)match->number));
		size_t above = match->caller ? match->caller->number : 0;
		json_object_set_new(row, "above", json_integer((json_int_t)above));
		return;
	}
	bool is_upward = work->comparison->sides->profile.shape->tree == TREE_UP;
	json_t *stack = json_array();
	for (const struct match *node = match; node; node = node->caller)
		json_array_insert(stack, is_upward ? json_array_size(stack) : 0,
				  json_object_get(node->names, "function"));
	json_object_set_new(row, "stack", stack);
}

// The largest share comes first. A node is at least as large as those below it, and is found before
// them, so any beginning of this order is a tree.
static int compare_node_sizes(const void *first, const void *second)
{
	const struct match *a = *(struct match *const *)first, *b = *(struct match *const *)second;
	double a_share = MAX(a->figures[0].percent, a->figures[1].percent);
	double b_share = MAX(b->figures[0].percent, b->figures[1].percent);
	return COMPARE(b_share, a_share) ?: COMPARE(a->number, b->number);
}

static json_t *make_row(const struct work *work, const struct match *match)
{
	const struct query *query = work->query;
	json_t *row = json_copy(match->names);
	if (compares_nodes(&work->comparison->sides->profile))
		name_node(work, match, row);
	for (size_t i = 0; i < work->comparison->count; i++)
		set_side_figures(row, work, i, &match->figures[i]);
	cleanup_free char *change = units_format_change(
		rows_kind(&query->collector->fields[query->order]), match->change);
	json_object_set_new(row, "change", json_real(match->change));
	if (work->samples >= 0)
		row_show(row, "change", "%s %s", change, match->is_change_noise ? "~" : " ");
	else
		row_show(row, "change", "%s", change);
	if (figures_have_shares(query))
		json_object_set_new(row, "percent_change", rows_percent(match->percent_change));
	row_show(row, "percent_change", "%+.1f %s", match->percent_change,
		 match->is_noise ? "~" : " ");
	json_object_set_new(row, "side", json_integer((json_int_t)match->side + 1));
	json_object_set_new(row, "noise", json_boolean(match->is_noise));
	if (work->judges_scaling) {
		double times[COMPARE_MOST_SIDES];
		struct scaling scaling = judge_scaling(work, match, times);
		scaling_set(row, work->comparison, &scaling);
	} else if (match->is_noise && match->is_change_noise) {
		row_dim(row);
	}
	return row;
}

static void describe(const struct work *work, size_t left, struct table *table)
{
	const struct query *query = work->query;
	const struct field *field = &query->collector->fields[query->order];
	struct buffer title = { 0 };
	struct buffer footer = { 0 };
	json_t *sides = json_array();
	buffer_printf(&title, "%s, %s%s:", query->collector->name,
		      query->by_inclusive ? "inclusive " : "",
		      *field->summary ? field->summary : field->name);
	for (size_t i = 0; i < work->comparison->count; i++) {
		const char *label = work->comparison->sides[i].label;
		cleanup_free char *total = units_format(
			rows_kind(field),
			collector_value(query->collector, work->totals[i], query->order));
		buffer_printf(&title, "%s %s %s", i ? "," : "", label, total);
		json_array_append_new(
			sides,
			json_pack("{so so}", "label", text_to_json(label), "total",
				  rows_value(query->collector, work->totals[i], query->order)));
	}
	if (left)
		buffer_printf(&footer, "%zu more row%s; %s0 shows all.", left, plural(left),
			      query->collector->name);
	if (work->samples >= 0)
		buffer_join(&footer, " ", "~ marks a change that is within sampling noise.");
	table->title = buffer_take(&title);
	table->footer = footer.size ? buffer_take(&footer) : NULL;
	table->about = json_pack("{so so so}", "collector", text_to_json(query->collector->name),
				 "metric", text_to_json(field->name), "sides", sides);
	table->pages = true;
	if (scaling_applies(work->comparison))
		scaling_describe(work->comparison, table);
	if (work->judges_scaling)
		scaling_explain_rows(query, table);
}

struct error *compare_make(struct comparison *comparison, struct table *ret)
{
	const struct profile *baseline = &comparison->sides->profile;
	if (compare_values_takes(baseline))
		return compare_values(comparison, ret);
	struct work work = { .comparison = comparison, .query = &baseline->query, .samples = -1 };
	if (figures_have_shares(&baseline->query))
		work.samples = figures_samples(baseline->query.collector);
	work.judges_scaling = scaling_applies(comparison) && scaling_suits_rows(&baseline->query);
	if (work.judges_scaling)
		array_each(side, comparison->sides, comparison->count)
			if (!side->profile.query.grouping.across)
				side->profile.query.grouping.across = WHO_RANK;
	balance_agree_on_ranks(comparison);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < comparison->count; i++)
		err = take_side(&work, i);

	cleanup_free struct match **matches = NULL;
	size_t count = 0;
	hash_each(match, work.table)
		array_push(matches, count, match);
	if (!err) {
		if (work.judges_scaling)
			rank_by_lost_time(&work, matches, count);
		else
			rank(&work, matches, count);
		if (comparison->is_for_page && compares_nodes(baseline))
			array_sort(matches, count, sizeof(*matches), compare_node_sizes);
		add_columns(&work, ret);
		size_t shown = MIN(count, baseline->display.limit ?: count);
		array_each(match, matches, shown)
			table_add_row(ret, make_row(&work, *match));
		describe(&work, count - shown, ret);
	}
	work_clear(&work);
	return err;
}
