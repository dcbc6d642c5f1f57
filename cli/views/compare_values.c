// Comparisons of readings, lines and aggregations.
#include "cli/views/compare_values.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "cli/common/text.h"
#include "cli/views/metrics.h"
#include "cli/views/side_values.h"
#include "cli/views/tables/units.h"

// The values that one side has for a row: one for each host, unless the rows are by host.
struct cell {
	double sum;
	size_t count;
};

struct value_row {
	char *key;
	json_t *names;
	size_t probe;
	bool adds_up;
	size_t side;   // the one furthest from the baseline, or 0 if there are no two to compare
	double change; // from the baseline to that side
	double weight; // sorts the rows
	UT_hash_handle hh;
	struct cell cells[]; // one for each side
};

static bool is_of_readings(const struct profile *profile)
{
	return profile->shape->input == SHAPE_OF_READINGS;
}

bool compare_values_takes(const struct profile *profile)
{
	return is_of_readings(profile) || profile->shape->kinds == KIND(EXPSH_AGGREGATIONS);
}

static struct error *check_side(const struct side *baseline, const struct side *side)
{
	const struct profile *profile = &side->profile;
	if (!compare_values_takes(profile) ||
	    is_of_readings(profile) != is_of_readings(&baseline->profile))
		return error_new(
			"%s and %s are different kinds of view\n  Name one that both have.",
			baseline->label, side->label);
	if (is_of_readings(profile) && profile->shape->modifier)
		return error_new("readings are compared by their means, and -v %s shows something "
				 "else\n  Leave it out.",
				 profile->shape->modifier);
	return NULL;
}

static void drop_ignored_names(const struct comparison *comparison, json_t *names)
{
	const struct profile *baseline = &comparison->sides->profile;
	if (is_of_readings(baseline) && !baseline->readings.by_host)
		json_object_del(names, "host");
	cleanup_free char *keys = xstrdup(comparison->ignored_keys);
	for (char *rest = keys; rest;)
		json_object_del(names, strsep(&rest, " "));
}

// Returns the text by which a value is matched with those of the other sides.
static char *make_key(const struct side_value *value)
{
	cleanup_json json_t *essential = json_copy(value->names);
	json_object_del(essential, "probe");
	json_object_del(essential, "name");
	json_object_del(essential, "command");
	compare_prefer_rank(essential);

	cleanup_free char *text = json_dumps(essential, TEXT_JSON_FLAGS);
	return xasprintf("%zu %s", value->probe, text);
}

static void add_value(const struct comparison *comparison, size_t side,
		      const struct side_value *value, struct value_row **table)
{
	drop_ignored_names(comparison, value->names);
	// Each imported file is a collector of its own, and its metrics must still match the
	// others'.
	if (!value->needs_collector)
		json_object_del(value->names, "collector");
	cleanup_free char *key = make_key(value);
	struct value_row *row;
	HASH_FIND_STR(*table, key, row);
	if (!row) {
		row = xcalloc(1, sizeof(*row) + comparison->count * sizeof(struct cell));
		*row = (struct value_row){ .key = take_ptr(key),
					   .names = json_incref(value->names),
					   .probe = value->probe,
					   .adds_up = value->adds_up };
		HASH_ADD_STR(*table, key, row);
	}
	row->cells[side].sum += value->value;
	row->cells[side].count++;
}

static struct error *add_side(struct comparison *comparison, size_t index, struct value_row **table)
{
	struct side *baseline = comparison->sides;
	struct side *side = &comparison->sides[index];
	TRY(check_side(baseline, side));
	cleanup_side_values struct side_values values = { 0 };
	TRY(side_values_read(&side->profile, &values));
	array_each(value, values.items, values.count)
		add_value(comparison, index, value, table);

	cleanup_strings struct strings warnings = side->profile.warnings;
	side->profile.warnings = (struct strings){ 0 };
	array_each(warning, warnings.items, warnings.count)
		strings_addf(&baseline->profile.warnings, "%s: %s", side->label, *warning);
	return NULL;
}

// Returns NAN if the side has no value.
static double value_at(const struct value_row *row, size_t side)
{
	const struct cell *cell = &row->cells[side];
	if (row->adds_up)
		return cell->sum;
	return cell->count ? cell->sum / (double)cell->count : NAN;
}

static void find_change(const struct comparison *comparison, struct value_row *row)
{
	double base = value_at(row, 0);
	row->weight = -1; // a row with nothing to compare comes last
	for (size_t side = 1; side < comparison->count; side++) {
		double change = value_at(row, side) - base;
		if (isnan(change) || fabs(change) <= row->weight)
			continue;
		row->side = side;
		row->change = change;
		row->weight = fabs(change);
	}
	// Metrics have different units, so only their relative changes can be ranked.
	if (is_of_readings(&comparison->sides->profile) && row->weight > 0)
		row->weight /= MAX(fabs(base), fabs(base + row->change));
}

// Returns "" if the row has no such name.
static const char *name_at(const struct value_row *row, const char *key)
{
	return json_string_value(json_object_get(row->names, key)) ?: "";
}

static int compare_rows(const void *first, const void *second)
{
	const struct value_row *a = *(struct value_row *const *)first;
	const struct value_row *b = *(struct value_row *const *)second;
	int order = COMPARE(a->probe, b->probe);
	if (!order)
		order = strcmp(name_at(a, "aggregation"), name_at(b, "aggregation"));
	if (!order)
		order = COMPARE(b->weight, a->weight);
	if (!order)
		order = strverscmp(a->key, b->key);
	return order;
}

// Sets a figure, or null for NAN. People see it in the row's unit, after the prefix.
static void set_figure(json_t *made, const char *key, const struct value_row *row, double value,
		       const char *prefix)
{
	json_object_set_new(made, key, json_real(value) ?: json_null());
	if (!isfinite(value))
		return;
	cleanup_free char *text = units_describe(name_at(row, "unit"), value);
	row_show(made, key, "%s%s", prefix, text);
}

// Appends one item of an aggregation's key: a text, a number, or a stack, innermost function first.
static void join_key_item(struct buffer *text, const char *separator, const json_t *item)
{
	if (json_is_array(item)) {
		size_t depth = json_array_size(item);
		for (size_t i = depth; i > 0; i--)
			join_key_item(text, i == depth ? separator : " < ",
				      json_array_get(item, i - 1));
		return;
	}
	cleanup_free char *number = xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(item));
	buffer_join(text, separator, json_is_string(item) ? json_string_value(item) : number);
}

static void show_key(json_t *made)
{
	const json_t *key = json_object_get(made, "key");
	if (!key)
		return;
	cleanup_buffer struct buffer text = { 0 };
	for (size_t i = 0; i < json_array_size(key); i++)
		join_key_item(&text, ", ", json_array_get(key, i));
	row_show(made, "key", "%s", buffer_text(&text));
}

static json_t *make_row(const struct comparison *comparison, const struct value_row *row)
{
	json_t *made = json_copy(row->names);
	show_key(made);
	for (size_t side = 0; side < comparison->count; side++) {
		cleanup_free char *key = compare_key("value", side);
		set_figure(made, key, row, value_at(row, side), "");
	}
	double change = row->side ? row->change : NAN;
	set_figure(made, "change", row, change, change > 0 ? "+" : "");
	double base = value_at(row, 0);
	double relative = base != 0 ? 100 * change / fabs(base) : NAN;
	json_object_set_new(made, "relative_change", json_real(relative) ?: json_null());
	if (isfinite(relative))
		row_show(made, "relative_change", "%+.1f%%", relative);
	json_object_set_new(made, "side",
			    row->side ? json_integer((json_int_t)row->side + 1) : json_null());
	return made;
}

static bool any_row_has(const struct table *table, const char *key)
{
	for (size_t i = 0; i < json_array_size(table->rows); i++)
		if (json_object_get(json_array_get(table->rows, i), key))
			return true;
	return false;
}

static void add_columns(const struct comparison *comparison, struct table *table)
{
	for (size_t side = 0; side < comparison->count; side++) {
		cleanup_free char *key = compare_key("value", side);
		table_add_column(table, key, COLUMN_NUMBER)->label =
			xstrdup(comparison->sides[side].label);
	}
	table_add_column(table, "change", COLUMN_NUMBER);
	table_add_column(table, "relative_change", COLUMN_NUMBER)->label = xstrdup("relative");
	static const char *const names[] = { "metric", "instance", "collector", "aggregation",
					     "key",    "from",	   "host",	"pid",
					     "rank",   "thread" };
	array_each(name, names, LENGTH(names))
		if (any_row_has(table, *name))
			table_add_column(table, *name, COLUMN_TEXT);
}

static void describe(const struct comparison *comparison, size_t left_out, struct table *table)
{
	const struct profile *baseline = &comparison->sides->profile;
	const char *name = baseline->query.collector->name;
	if (baseline->subject.is_every_metric)
		name = VIEW_OF_ALL_READINGS;
	else if (baseline->subject.is_every_probe)
		name = baseline->query.collector->type;
	const char *figures = "aggregations";
	if (is_of_readings(baseline))
		figures = metrics_include_lines(baseline) ? "lines, and means of their numbers"
							  : "means";
	table->title = xasprintf("%s: %s", name, figures);
	if (left_out)
		table->footer = xasprintf("%zu more row%s; --rows 0 shows all.", left_out,
					  plural(left_out));
	json_t *sides = json_array();
	array_each(side, comparison->sides, comparison->count)
		json_array_append_new(sides, json_pack("{so}", "label", text_to_json(side->label)));
	table->about = json_pack("{so so}", "collector", text_to_json(name), "sides", sides);
	table->pages = true;
}

static void fill_table(const struct comparison *comparison, struct value_row *table,
		       struct table *ret)
{
	cleanup_free struct value_row **rows = NULL;
	size_t count = 0;
	hash_each(row, table) {
		find_change(comparison, row);
		array_push(rows, count, row);
	}
	array_sort(rows, count, sizeof(*rows), compare_rows);
	size_t limit = comparison->sides->profile.display.limit;
	size_t shown = limit ? MIN(count, limit) : count;
	array_each(row, rows, shown)
		table_add_row(ret, make_row(comparison, *row));
	add_columns(comparison, ret);
	describe(comparison, count - shown, ret);
}

static void row_free(struct value_row *row)
{
	json_decref(row->names);
	free(row->key);
	free(row);
}

struct error *compare_values(struct comparison *comparison, struct table *ret)
{
	struct value_row *table = NULL;
	struct error *err = NULL;
	for (size_t i = 0; !err && i < comparison->count; i++)
		err = add_side(comparison, i, &table);
	if (!err)
		fill_table(comparison, table, ret);
	hash_free(table, row_free);
	return err;
}
