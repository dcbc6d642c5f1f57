// Views side by side.
#include "cli/views/compare.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/views/figures.h"
#include "cli/views/rows.h"
#include "cli/views/units.h"

// How often equal runs may be said to differ, in any of their rows.
#define FALSE_ALARMS 0.001

struct figure {
	bool is_there;
	int64_t values[EXPSH_MAX_FIELDS];
	double value, percent;
};

struct match {
	char *key;
	json_t *names;
	size_t side; // that is furthest from the baseline
	double change, percent_change, error, weight;
	bool is_noise;	      // the change of share
	bool is_change_noise; // that of the figure itself
	UT_hash_handle hh;
	struct figure figures[];
};

struct work {
	const struct comparison *comparison;
	const struct query *query; // the baseline's
	struct match *table;
	int64_t totals[COMPARE_MOST_SIDES][EXPSH_MAX_FIELDS];
	int samples; // their field, or -1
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
	array_each(suffix, suffixes, json_is_string(name) ? LENGTH(suffixes) : 0) {
		const char *text = json_string_value(name), *found = strstr(text, *suffix);
		if (found)
			json_string_setn(name, text, found - text);
	}
}

static struct match *find_match(struct work *work, const struct query *query,
				const struct group *group)
{
	static const char *const incidental[] = { "path", "inlined", "command", "name" };
	cleanup_json json_t *names = rows_name(query, group);
	const char *key;
	json_t *value, *stack = json_object_get(names, "stack");
	void *next;
	json_object_foreach_safe(names, next, key, value)
	{
		cleanup_free char *word = xasprintf(" %s ", key);
		if (strstr(work->comparison->apart, word))
			json_object_del(names, key);
	}
	drop_clone_suffix(json_object_get(names, "function"));
	for (size_t i = 0; i < json_array_size(stack); i++)
		drop_clone_suffix(json_array_get(stack, i));

	cleanup_json json_t *essence = json_copy(names);
	array_each(word, incidental, query->grouping.fields ? 2 : LENGTH(incidental))
		json_object_del(essence, *word);
	if (query->grouping.code != CODE_OBJECT)
		json_object_del(essence, "object");
	if (query->grouping.code == CODE_STATEMENT)
		json_object_del(essence, "file");
	cleanup_free char *text = json_dumps(essence, TEXT_JSON_FLAGS);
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
	bool is_same = a->collector->field_count == b->collector->field_count &&
		       a->order == b->order && a->grouping.code == b->grouping.code &&
		       a->grouping.who == b->grouping.who &&
		       a->grouping.fields == b->grouping.fields;
	for (size_t i = 0; is_same && i < a->collector->field_count; i++)
		is_same = !strcmp(a->collector->fields[i].name, b->collector->fields[i].name) &&
			  !strcmp(a->collector->fields[i].unit, b->collector->fields[i].unit);
	return is_same;
}

static struct error *take_side(struct work *work, size_t index)
{
	struct side *side = &work->comparison->sides[index], *first = work->comparison->sides;
	struct query *query = &side->profile.query;
	if (query->grouping.singly || query->grouping.across || query->grouping.series ||
	    side->profile.shape > SHAPE_TRACEBACK)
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
	array_each(warning, warnings.items, warnings.count)
		strings_addf(&first->profile.warnings, "%s: %s", side->label, *warning);
	return *query->cancelled ? error_new("interrupted") : NULL;
}

// Whether chance explains a difference with that standard error. Bonferroni's correction allows for
// the many rows and sides.
static bool is_chance(const struct work *work, double difference, double error)
{
	double tests = HASH_COUNT(work->table) * (double)(work->comparison->count - 1);
	return difference <= 0 || erfc(difference / error / M_SQRT2) * tests > FALSE_ALARMS;
}

// How much of the figure one sample stands for on a side, or 0 if it has no samples.
static double find_period(const struct work *work, size_t side)
{
	const struct query *query = work->query;
	double samples = (double)work->totals[side][work->samples];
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

// Shares get the test for two proportions, with a continuity correction.
static void judge(const struct work *work, struct match *match)
{
	const struct figure *base = match->figures;
	double furthest = -1;
	match->is_noise = work->samples >= 0;
	match->is_change_noise = is_change_noise(work, match);
	for (size_t i = 1; i < work->comparison->count; i++) {
		const struct figure *other = &match->figures[i];
		double points = other->percent - base->percent, error = 0;
		double a = work->samples < 0 ? 0 : (double)work->totals[0][work->samples],
		       b = work->samples < 0 ? 0 : (double)work->totals[i][work->samples];
		if (a > 0 && b > 0) {
			double pooled = (base->percent * a + other->percent * b) / (a + b) / 100,
			       spread = 1 / a + 1 / b, excess = fabs(points) / 100 - spread;
			error = sqrt(MAX(pooled * (1 - pooled), 0) * spread);
			match->is_noise &= is_chance(work, excess, error);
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
	return COMPARE(b->weight, a->weight) ?: COMPARE(b->figures->value, a->figures->value) ?: strcmp(a->key, b->key);
}

// Samples are compared by share, unless no share has changed. When one share rises, the others
// must fall: so of the two largest changes, if they are equal within noise, the rise is the cause.
static void rank(const struct work *work, struct match **matches, size_t count)
{
	bool by_share = false;
	array_each(match, matches, count) {
		judge(work, *match);
		by_share |= work->samples >= 0 && !(*match)->is_noise;
	}
	array_each(match, matches, count)
		(*match)->weight = fabs(by_share ? (*match)->percent_change : (*match)->change);
	array_sort(matches, count, sizeof(*matches), compare_matches);
	if (!by_share || count < 2)
		return;
	struct match *top = matches[0], *next = matches[1];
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
		cleanup_free char *value = xasprintf("value_%zu", i + 1),
				  *percent = xasprintf("percent_%zu", i + 1);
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
		cleanup_free char *value = xasprintf("value_%zu", i + 1),
				  *percent = xasprintf("percent_%zu", i + 1);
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
	struct buffer title = { 0 }, footer = { 0 };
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
	struct work work = { comparison, &baseline->query,
			     .samples = figures_have_shares(&baseline->query)
						? figures_samples(baseline->query.collector)
						: -1 };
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
		size_t shown = MIN(count, baseline->limit ?: count);
		array_each(match, matches, shown)
			table_add_row(ret, make_row(&work, *match));
		describe(&work, count - shown, ret);
	}
	hash_free(work.table, match_free);
	return err;
}
