// Sets views side by side, matches their rows, and tells real changes from sampling noise.
#include "cli/views/compare.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/views/compare_values.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "cli/views/tables/units.h"

// How often equal runs may be said to differ, in any of their rows.
#define FALSE_ALARMS 0.001

// One row's figures on one side.
struct figure {
	bool is_there;
	int64_t values[EXPSH_MAX_FIELDS];
	double value, percent;
};

// One row, on all sides.
struct match {
	char *key;
	json_t *names;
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
	int samples; // the field that counts samples, or -1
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
	if (grouping->code != CODE_OBJECT)
		json_object_del(identity, "object");
	if (grouping->code == CODE_STATEMENT)
		json_object_del(identity, "file");
	return json_dumps(identity, TEXT_JSON_FLAGS);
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
	struct match *match;
	HASH_FIND_STR(work->table, text, match);
	if (!match) {
		match = xcalloc(1,
				sizeof(*match) + work->comparison->count * sizeof(struct figure));
		*match = (struct match){ .key = take_ptr(text), .names = take_ptr(names) };
		HASH_ADD_STR(work->table, key, match);
	}
	return match;
}

static void match_free(struct match *match)
{
	json_decref(match->names);
	free(match->key);
	free(match);
}

static bool is_alike(const struct query *a, const struct query *b)
{
	if (a->collector->field_count != b->collector->field_count || a->order != b->order)
		return false;
	if (a->grouping.code != b->grouping.code || a->grouping.who != b->grouping.who ||
	    a->grouping.fields != b->grouping.fields)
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

static struct error *take_side(struct work *work, size_t index)
{
	struct side *side = &work->comparison->sides[index];
	struct side *first = work->comparison->sides;
	struct query *query = &side->profile.query;
	if (query->grouping.singly || query->grouping.across || query->grouping.series ||
	    !side->profile.shape->is_comparable)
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
	for (size_t i = 0; i < result.count && !*query->cancelled; i++) {
		const struct group *group = result.groups[i];
		bool is_inclusive = query->by_inclusive && group->has_inclusive;
		if (!is_inclusive && !group->has_own)
			continue;
		struct figure *figure = &find_match(work, query, group)->figures[index];
		collector_combine(query->collector, figure->values, !figure->is_there,
				  is_inclusive ? group->inclusive : group->values);
		figure->is_there = true;
		figure->value = collector_value(query->collector, figure->values, query->order);
		figure->percent = result_share(query, &result, figure->values);
	}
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

static void add_columns(const struct work *work, struct table *table)
{
	const struct query *query = work->query;
	enum column_kind kind = rows_kind(&query->collector->fields[query->order]);
	for (size_t i = 0; i < work->comparison->count; i++) {
		cleanup_free char *value = xasprintf("value_%zu", i + 1);
		cleanup_free char *percent = xasprintf("percent_%zu", i + 1);
		table_add_column(table, value, kind)->label =
			xstrdup(work->comparison->sides[i].label);
		if (figures_have_shares(query))
			table_add_column(table, percent, COLUMN_SHARE)->label = xstrdup("share");
	}
	table_add_column(table, "change", kind);
	if (figures_have_shares(query))
		table_add_column(table, "percent_change", COLUMN_NUMBER)->label = xstrdup("points");
	if (query->grouping.steps)
		table_add_columns(table, "@time");
	cleanup_table struct table names = { 0 };
	rows_add_name_columns(query, &names);
	array_each(column, names.columns, names.column_count)
		if (work->table && json_object_get(work->table->names, column->key) &&
		    (strcmp(column->key, "object") != 0 || query->grouping.code == CODE_OBJECT))
			table_add_column(table, column->key, column->kind);
}

static json_t *make_row(const struct work *work, const struct match *match)
{
	const struct query *query = work->query;
	json_t *row = json_copy(match->names);
	for (size_t i = 0; i < work->comparison->count; i++) {
		cleanup_free char *value = xasprintf("value_%zu", i + 1);
		cleanup_free char *percent = xasprintf("percent_%zu", i + 1);
		json_object_set_new(
			row, value,
			rows_value(query->collector, match->figures[i].values, query->order));
		if (figures_have_shares(query))
			json_object_set_new(row, percent, rows_percent(match->figures[i].percent));
	}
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
	if (match->is_noise && match->is_change_noise)
		row_dim(row);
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
}

struct error *compare_make(struct comparison *comparison, struct table *ret)
{
	const struct profile *baseline = &comparison->sides->profile;
	if (compare_values_takes(baseline))
		return compare_values(comparison, ret);
	struct work work = { .comparison = comparison, .query = &baseline->query, .samples = -1 };
	if (figures_have_shares(&baseline->query))
		work.samples = figures_samples(baseline->query.collector);
	struct error *err = NULL;
	for (size_t i = 0; !err && i < comparison->count; i++)
		err = take_side(&work, i);

	cleanup_free struct match **matches = NULL;
	size_t count = 0;
	hash_each(match, work.table)
		array_push(matches, count, match);
	if (!err) {
		rank(&work, matches, count);
		add_columns(&work, ret);
		size_t shown = MIN(count, baseline->display.limit ?: count);
		array_each(match, matches, shown)
			table_add_row(ret, make_row(&work, *match));
		describe(&work, count - shown, ret);
	}
	hash_free(work.table, match_free);
	return err;
}
