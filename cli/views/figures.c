// The figures of a row in any view.
#include "cli/views/figures.h"

#include <string.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/views/rows.h"
#include "db/kinds.h"

#define INCLUSIVE "inclusive_"

static const struct balance {
	const char *name, *columns;
} balances[] = {
	{ "loadbalance", "min min_at mean max max_at" },
	{ "ThreadMin", "min min_at" },
	{ "ThreadMax", "max max_at" },
	{ "ThreadAverage", "mean" },
};

void figures_list(const struct collector *collector, struct strings *ret)
{
	array_each(field, collector->fields, collector->field_count)
		if (!aggregate_is_key(field->aggregate))
			strings_add_once(ret, field->name);
	static const char *const common[] = { "time", "percent", "count", INCLUSIVE "time",
					      INCLUSIVE "percent" };
	array_each(name, common, LENGTH(common))
		strings_add_once(ret, *name);
	array_each(balance, balances, LENGTH(balances))
		strings_add_once(ret, balance->name);
}

static bool is_word(const char *typed, const char *word)
{
	size_t length = strlen(word);
	return !strncasecmp(typed, word, length) &&
	       (!typed[length] || !strcasecmp(typed + length, "s"));
}

// Finds a field that is no key, by its own name or by Open|SpeedShop's word for its role.
static int find_field(const struct collector *collector, const char *name)
{
	array_each(field, collector->fields, collector->field_count)
		if (!strcasecmp(name, field->name) && !aggregate_is_key(field->aggregate))
			return (int)(field - collector->fields);
	if (is_word(name, "time"))
		return kinds_field(collector, EXPSH_ROLE_DURATION);
	if (is_word(name, "count"))
		return kinds_weight_field(collector);
	return NO_FIELD;
}

int figures_samples(const struct collector *collector)
{
	return kinds_field(collector, EXPSH_ROLE_SAMPLES);
}

bool figures_have_shares(const struct query *query)
{
	return !query->grouping.singly &&
	       aggregate_adds_up(query->collector->fields[query->order].aggregate);
}

static void add_metric(struct profile *profile, const char *prefix, const char *name,
		       enum column_kind kind)
{
	cleanup_free char *key = xasprintf("%s%s", prefix, name);
	array_each(metric, profile->metrics, profile->metric_count)
		if (!strcmp(metric->key, key))
			return;
	array_push(profile->metrics, profile->metric_count, { .key = take_ptr(key), .kind = kind });
}

static struct error *choose_balance(struct profile *profile, const struct balance *balance)
{
	struct grouping *grouping = &profile->query.grouping;
	if (profile->shape != SHAPE_ROWS || grouping->singly)
		return error_new("-m %s needs a view of sums in plain rows", balance->name);
	if (!grouping->across) // the rows are then no longer by thread or rank
		grouping->across = grouping->who
					   ?: balance == balances ? profile_peers(profile)
								  : WHO_THREAD;
	grouping->who = WHO_NONE;
	cleanup_free char *columns = xstrdup(balance->columns);
	for (char *rest = columns, *key; (key = strsep(&rest, " "));)
		add_metric(profile, "", key, ends_with(key, "_at") ? COLUMN_TEXT : COLUMN_EXACT);
	return NULL;
}

struct error *figures_choose(struct profile *profile, const char *typed)
{
	struct query *query = &profile->query;
	const struct collector *collector = query->collector;
	const char *name = strstr(typed, "::") ? strstr(typed, "::") + 2 : typed;
	array_each(balance, balances, LENGTH(balances))
		if (!strcasecmp(name, balance->name))
			return choose_balance(profile, balance);

	int field = find_field(collector, name);
	bool is_inclusive = field < 0 && !strncasecmp(name, INCLUSIVE, strlen(INCLUSIVE));
	if (is_inclusive || (field < 0 && !strncasecmp(name, "exclusive_", strlen(INCLUSIVE))))
		field = find_field(collector, name += strlen(INCLUSIVE));
	if (field < 0 && !is_word(name, "percent")) {
		cleanup_strings struct strings known = { 0 };
		figures_list(collector, &known);
		cleanup_free char *hint = strings_suggest(&known, typed),
				  *all = strings_join(&known, ", ");
		if (strings_contain(&known, name))
			return error_new("%s records no %s\n  list -v metrics shows what it does.",
					 collector->name, name);
		return error_new("%s has no metric '%s'%s\n  There are: %s.", collector->name,
				 typed, hint, all);
	}
	if (!profile->is_ordered) {
		query->order = field < 0 ? query->order : (size_t)field;
		query->by_inclusive = is_inclusive;
		profile->is_ordered = field >= 0 || is_inclusive;
	}
	profile->wants_inclusive |= is_inclusive;
	add_metric(profile, is_inclusive ? INCLUSIVE : "",
		   field < 0 ? "percent" : collector->fields[field].name,
		   field < 0 ? COLUMN_PERCENT : rows_kind(&collector->fields[field]));
	return NULL;
}

static void add_default_columns(const struct query *query, enum figures which, struct table *table)
{
	const struct collector *collector = query->collector;
	const struct field *first = &collector->fields[query->order];
	cleanup_free char *inclusive = xasprintf(INCLUSIVE "%s", first->name);
	if (figures_have_shares(query))
		table_add_column(table, which == FIGURES_TREE ? INCLUSIVE "percent" : "percent",
				 COLUMN_PERCENT)
			->label = xstrdup("percent");
	if (which != FIGURES_TREE)
		table_add_column(table, first->name, rows_kind(first));
	if (which != FIGURES_OWN)
		table_add_column(table, inclusive, rows_kind(first))->label = xstrdup("inclusive");
	if (which == FIGURES_TREE)
		table_add_column(table, first->name, rows_kind(first))->label = xstrdup("self");
	array_each(field, collector->fields,
		   which == FIGURES_TREE || query->grouping.series ? 0 : collector->field_count)
		if (field != first && !aggregate_is_key(field->aggregate))
			table_add_column(table, field->name, rows_kind(field));
}

// A tree's inner nodes have little or nothing of their own, so people also see what is below them.
static void add_inclusive_columns(const struct profile *profile, struct table *table)
{
	array_each(metric, profile->metrics, profile->metric_count) {
		cleanup_free char *key = xasprintf(INCLUSIVE "%s", metric->key);
		table_add_column(table, key, metric->kind)->is_only_shown = true;
	}
}

void figures_add_columns(const struct profile *profile, enum figures which,
			 const struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	table->columns_chosen = profile->metric_count;
	if (!profile->metric_count)
		add_default_columns(query, which, table);
	else if (which == FIGURES_TREE && !profile->wants_inclusive)
		add_inclusive_columns(profile, table);
	array_each(metric, profile->metrics,
		   profile->metric_count) // a balance is of the field that sorts
		table_add_column(table, metric->key,
				 metric->kind == COLUMN_EXACT
					 ? rows_kind(&query->collector->fields[query->order])
					 : metric->kind);
	cleanup_free char *step = duration_format(result->step);
	if (query->grouping.series)
		table_add_column(table, "timeline", COLUMN_SPARK)->label =
			xasprintf("each %s", step);
}

void figures_set(json_t *row, const struct query *query, const struct result *result,
		 const int64_t *own, const int64_t *inclusive)
{
	const struct collector *collector = query->collector;
	for (size_t i = 0; i < collector->field_count; i++) {
		const struct field *field = &collector->fields[i];
		if (aggregate_is_key(field->aggregate))
			continue;
		json_object_set_new(row, field->name, rows_value(collector, own, i));
		cleanup_free char *key = inclusive ? xasprintf(INCLUSIVE "%s", field->name) : NULL;
		if (inclusive)
			json_object_set_new(row, key, rows_value(collector, inclusive, i));
	}
	if (!figures_have_shares(query))
		return;
	json_object_set_new(row, "percent", rows_percent(result_share(query, result, own)));
	if (inclusive)
		json_object_set_new(row, INCLUSIVE "percent",
				    rows_percent(result_share(query, result, inclusive)));
}

void figures_set_series(json_t *row, const struct query *query, const struct result *result,
			const struct step *series)
{
	if (!query->grouping.series)
		return;
	const struct field *field = &query->collector->fields[query->order];
	double unit = field_units_a_second(field) ?: 1;
	json_t *values = json_array();
	for (size_t i = 0; i < result->step_count; i++) {
		struct step step = series ? series[i] : (struct step){ 0 };
		double value =
			(double)step.value / unit /
			(field->aggregate == EXPSH_GAUGE ? (double)MAX(step.readings, 1) : 1);
		json_array_append_new(values, step.readings ? json_real(value)
					      : aggregate_adds_up(field->aggregate)
						      ? json_integer(0)
						      : json_null());
	}
	json_object_set_new(row, "timeline", values);
}
