// The figures of a row in any view.
#include "cli/views/figures.h"

#include <string.h>

#include "base/aggregate.h"
#include "base/clock.h"
#include "cli/views/listed_figures.h"
#include "cli/views/rows.h"
#include "cli/views/shape.h"
#include "db/kinds.h"

#define INCLUSIVE "inclusive_"

#define EXCLUSIVE "exclusive_"

// The items of -m that show how a row's figure is spread over threads or ranks.
static const struct balance {
	const char *name, *columns;
	bool prefers_ranks;
} balances[] = {
	{ "loadbalance", "min min_at mean max max_at", true },
	{ "ThreadMin", "min min_at", false },
	{ "ThreadMax", "max max_at", false },
	{ "ThreadAverage", "mean", false },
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

// Whether the typed text is the word or its plural, in any letter case.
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

bool figures_mix_quantities(const struct query *query)
{
	int quantity = kinds_field(query->collector, EXPSH_ROLE_QUANTITY);
	return quantity != NO_FIELD && fields_contain(query->grouping.fields, quantity);
}

bool figures_have_shares(const struct query *query)
{
	return !query->grouping.singly && !figures_mix_quantities(query) &&
	       aggregate_adds_up(query->collector->fields[query->order].aggregate);
}

static void add_metric(struct profile *profile, const char *prefix, const char *name,
		       enum column_kind kind)
{
	cleanup_free char *key = xasprintf("%s%s", prefix, name);
	array_each(metric, profile->figures.columns, profile->figures.count)
		if (!strcmp(metric->key, key))
			return;
	array_push(profile->figures.columns, profile->figures.count,
		   { .key = take_ptr(key), .kind = kind });
}

static struct error *choose_balance(struct profile *profile, const struct balance *balance)
{
	struct grouping *grouping = &profile->query.grouping;
	if (!profile->shape->has_plain_rows || grouping->singly)
		return error_new("-m %s needs a view of sums in plain rows", balance->name);
	// With -v threads or -v ranks, the spread is over those, and the rows are no longer by
	// them.
	if (!grouping->across)
		grouping->across = grouping->who;
	if (!grouping->across)
		grouping->across = balance->prefers_ranks ? profile_peers(profile) : WHO_THREAD;
	grouping->who = WHO_NONE;
	cleanup_free char *columns = xstrdup(balance->columns);
	for (char *rest = columns; rest;) {
		const char *key = strsep(&rest, " ");
		// COLUMN_EXACT stands for the kind of the field that sorts, which a later item may
		// choose.
		add_metric(profile, "", key, ends_with(key, "_at") ? COLUMN_TEXT : COLUMN_EXACT);
	}
	return NULL;
}

static struct error *refuse_metric(const struct collector *collector, const char *typed,
				   const char *name)
{
	cleanup_strings struct strings known = { 0 };
	figures_list(collector, &known);
	if (strings_contain(&known, name))
		return error_new("%s records no %s\n  list -v metrics shows what it does.",
				 collector->name, name);
	cleanup_free char *hint = strings_suggest(&known, typed);
	cleanup_free char *all = strings_join(&known, ", ");
	return error_new("%s has no metric '%s'%s\n  There are: %s.", collector->name, typed, hint,
			 all);
}

// Moves *text past the prefix, in any letter case, and returns whether the text had it.
static bool take_prefix(const char **text, const char *prefix)
{
	if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

static const char *skip_qualifier(const char *typed)
{
	const char *end = strstr(typed, "::"); // as in pcsamp::time
	return end ? end + strlen("::") : typed;
}

static const struct balance *find_balance(const char *typed)
{
	array_each(balance, balances, LENGTH(balances))
		if (!strcasecmp(skip_qualifier(typed), balance->name))
			return balance;
	return NULL;
}

bool figures_is_balance(const char *typed)
{
	return find_balance(typed);
}

struct error *figures_choose(struct profile *profile, const char *typed)
{
	struct query *query = &profile->query;
	const struct collector *collector = query->collector;
	if (figures_is_balance(typed))
		return choose_balance(profile, find_balance(typed));

	const char *name = skip_qualifier(typed);
	int field = find_field(collector, name);
	bool is_inclusive = false;
	if (field == NO_FIELD) {
		is_inclusive = take_prefix(&name, INCLUSIVE);
		if (is_inclusive || take_prefix(&name, EXCLUSIVE))
			field = find_field(collector, name);
	}
	if (field == NO_FIELD && !is_word(name, "percent"))
		return refuse_metric(collector, typed, name);

	if (!profile->figures.is_ordered) {
		if (field != NO_FIELD)
			query->order = (size_t)field;
		query->by_inclusive = is_inclusive;
		profile->figures.is_ordered = field != NO_FIELD || is_inclusive;
	}
	if (is_inclusive)
		profile->figures.wants_inclusive = true;
	const char *prefix = is_inclusive ? INCLUSIVE : "";
	if (field == NO_FIELD)
		add_metric(profile, prefix, "percent", COLUMN_PERCENT);
	else
		add_metric(profile, prefix, collector->fields[field].name,
			   rows_kind(&collector->fields[field]));
	return NULL;
}

static void add_default_columns(const struct profile *profile, enum figures which,
				struct table *table)
{
	const struct query *query = &profile->query;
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
	if (which == FIGURES_TREE || query->grouping.series)
		return;
	array_each(field, collector->fields, collector->field_count)
		if (field != first && !aggregate_is_key(field->aggregate) &&
		    listed_figures_have(profile, field - collector->fields))
			table_add_column(table, field->name, rows_kind(field));
}

// A tree's inner nodes have little or nothing of their own, so people also see what is below them.
static void add_inclusive_columns(const struct profile *profile, struct table *table)
{
	array_each(metric, profile->figures.columns, profile->figures.count) {
		cleanup_free char *key = xasprintf(INCLUSIVE "%s", metric->key);
		table_add_column(table, key, metric->kind)->is_only_shown = true;
	}
}

void figures_add_columns(const struct profile *profile, enum figures which,
			 const struct result *result, struct table *table)
{
	const struct query *query = &profile->query;
	table->columns_chosen = profile->figures.count;
	if (!profile->figures.count)
		add_default_columns(profile, which, table);
	else if (which == FIGURES_TREE && !profile->figures.wants_inclusive)
		add_inclusive_columns(profile, table);
	array_each(metric, profile->figures.columns, profile->figures.count) {
		enum column_kind kind = metric->kind;
		if (kind == COLUMN_EXACT) // see choose_balance
			kind = rows_kind(&query->collector->fields[query->order]);
		table_add_column(table, metric->key, kind);
	}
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
		if (!inclusive)
			continue;
		cleanup_free char *key = xasprintf(INCLUSIVE "%s", field->name);
		json_object_set_new(row, key, rows_value(collector, inclusive, i));
	}
	if (!figures_have_shares(query))
		return;
	json_object_set_new(row, "percent", rows_percent(result_share(query, result, own)));
	if (inclusive)
		json_object_set_new(row, INCLUSIVE "percent",
				    rows_percent(result_share(query, result, inclusive)));
}

// A step without data is 0 for a figure that adds up, and null for any other.
static json_t *step_value(const struct field *field, const struct step *step)
{
	if (!step || !step->readings)
		return aggregate_adds_up(field->aggregate) ? json_integer(0) : json_null();
	double unit = field_units_a_second(field) ?: 1;
	double value = (double)step->value / unit;
	if (field->aggregate == EXPSH_GAUGE)
		value /= (double)MAX(step->readings, 1);
	return json_real(value);
}

void figures_set_series(json_t *row, const struct query *query, const struct result *result,
			const struct step *series)
{
	if (!query->grouping.series)
		return;
	const struct field *field = &query->collector->fields[query->order];
	json_t *values = json_array();
	for (size_t i = 0; i < result->step_count; i++)
		json_array_append_new(values, step_value(field, series ? &series[i] : NULL));
	json_object_set_new(row, "timeline", values);
}
