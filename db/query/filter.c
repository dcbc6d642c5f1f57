// A view's `where`.
#include "db/query/filter.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "base/expr.h"
#include "db/kinds.h"

// A condition's variables are numbered in this order: the collector's fields, the common variables
// below, the fields' inclusive forms, and the aliases of events. So a field hides a common variable
// of the same name.
enum {
	HOST,
	PID,
	RANK,
	THREAD,
	TID,
	NAME,
	TIME,
	FUNCTION,
	OBJECT,
	SOURCE,
	LINE,
	PERCENT,
	INCLUSIVE_PERCENT,
	COMMON,

	FIRST_OF_CODE = FUNCTION,
	FIRST_OF_SUMS = PERCENT,
};

static const struct expr_variable common[COMMON] = {
	{ "host", EXPR_TEXT, false },
	{ "pid", EXPR_INT, false },
	{ "rank", EXPR_INT, false },
	{ "thread", EXPR_INT, false },
	{ "tid", EXPR_INT, false },
	{ "name", EXPR_TEXT, false },
	{ "time", EXPR_REAL, false },
	{ "function", EXPR_TEXT, false },
	{ "object", EXPR_TEXT, false },
	{ "file", EXPR_TEXT, false },
	{ "line", EXPR_INT, false },
	{ "percent", EXPR_REAL, false },
	{ "inclusive_percent", EXPR_REAL, false },
};

// Lanes' conditions hold for every collector of events, whatever it calls its fields.
static const struct alias {
	const char *name;
	enum expsh_role role;
} event_aliases[] = {
	{ "class", EXPSH_ROLE_CLASS },
	{ "id", EXPSH_ROLE_ID },
	{ "pcpu", EXPSH_ROLE_CPU },
	{ "data", EXPSH_ROLE_DATA },
};

static size_t first_alias(const struct collector *collector)
{
	return 2 * collector->field_count + COMMON;
}

// Returns the field that an alias stands for, and any other variable as it is.
static size_t resolve_alias(const struct collector *collector, size_t variable)
{
	if (variable < first_alias(collector))
		return variable;
	return kinds_field(collector, event_aliases[variable - first_alias(collector)].role);
}

struct filter {
	struct expr *whole;
	struct {
		const struct expr **items;
		size_t count;
	} stages[STAGE_COUNT];
};

// Whether each of the query's groups has one value for this variable.
static bool groups_have(const struct query *query, size_t variable)
{
	const struct grouping *grouping = &query->grouping;
	size_t fields = query->collector->field_count;
	enum code_level code = grouping->code;
	if (variable < fields)
		return fields_contain(grouping->fields | grouping->typical, variable);
	switch (variable - fields) {
	case HOST:
		return grouping->who >= WHO_HOST;
	case PID:
	case RANK:
		return grouping->who > WHO_HOST;
	case TIME:
		return grouping->steps;
	case FUNCTION:
		return code && code != CODE_OBJECT && code != CODE_FILE;
	case OBJECT:
		return code;
	case SOURCE:
		return code == CODE_STATEMENT || code == CODE_FILE;
	case LINE:
		return code == CODE_STATEMENT;
	default:
		return grouping->who == WHO_THREAD;
	}
}

// Whether the part uses no variables but the common ones from first to last.
static bool uses_only(const struct query *query, const struct expr_variable *variables,
		      const struct expr *part, size_t first, size_t last)
{
	size_t fields = query->collector->field_count;
	for (size_t i = 0; variables[i].name; i++)
		if (expr_uses(part, i) && (i < fields + first || i > fields + last))
			return false;
	return true;
}

static void add_to_stage(struct filter *filter, enum stage stage, const struct expr *part)
{
	array_push(filter->stages[stage].items, filter->stages[stage].count, part);
}

// What one part of a condition uses.
struct usage {
	const char *sum;     // a variable that is a sum over a group
	const char *lacking; // a variable that groups have no single value for
	bool has_code, has_others;
};

static struct usage find_usage(const struct query *query, const struct expr_variable *variables,
			       const struct expr *part)
{
	const struct collector *collector = query->collector;
	size_t fields = collector->field_count;
	struct usage usage = { 0 };
	for (size_t used = 0; variables[used].name; used++) {
		if (!expr_uses(part, used))
			continue;
		size_t i = resolve_alias(collector, used);
		bool is_summed_field =
			i < fields && !aggregate_is_key(collector->fields[i].aggregate);
		if (is_summed_field || i >= fields + FIRST_OF_SUMS)
			usage.sum = variables[i].name;
		else if (!groups_have(query, i))
			usage.lacking = variables[i].name;
		if (i >= fields + FIRST_OF_CODE)
			usage.has_code = true;
		else
			usage.has_others = true;
	}
	return usage;
}

static enum stage choose_stage(const struct query *query, const struct usage *usage)
{
	if (query->grouping.singly)
		return STAGE_RECORDS;
	if (usage->sum)
		return STAGE_SUMS;
	if (!usage->has_code)
		return STAGE_RECORDS;
	return usage->has_others || usage->lacking ? STAGE_CODE : STAGE_GROUPS;
}

// Splits a condition at each outermost &&, and gives each part to its stage.
static struct error *add_part(struct filter *filter, const struct query *query,
			      const struct expr_variable *variables, const struct expr *part)
{
	const struct expr *left, *right;
	if (expr_split(part, &left, &right)) {
		TRY(add_part(filter, query, variables, left));
		return add_part(filter, query, variables, right);
	}

	struct usage usage = find_usage(query, variables, part);
	if (usage.sum && usage.lacking && !query->grouping.singly)
		return error_at(error_new("%s is a sum over a row, and this view's rows have no "
					  "one %s\n  Test the two apart, with && between them.",
					  usage.sum, usage.lacking),
				0);
	add_to_stage(filter, choose_stage(query, &usage), part);
	if (uses_only(query, variables, part, HOST, NAME))
		add_to_stage(filter, STAGE_OWNERS, part);
	else if (uses_only(query, variables, part, TIME, TIME))
		add_to_stage(filter, STAGE_TIMES, part);
	return NULL;
}

static enum expr_type type_of(const struct field *field)
{
	if (field->is_text)
		return EXPR_TEXT;
	return field_is_whole(field) ? EXPR_INT : EXPR_REAL;
}

struct error *filter_parse(const char *text, const struct query *query, struct filter **ret)
{
	const struct collector *collector = query->collector;
	size_t fields = collector->field_count;
	struct expr_variable
		variables[2 * EXPSH_MAX_FIELDS + COMMON + LENGTH(event_aliases) + 1] = { 0 };
	cleanup_strings struct strings names = { 0 };
	memcpy(variables + fields, common, sizeof(common));
	for (size_t i = 0; i < fields; i++) {
		const struct field *field = &collector->fields[i];
		enum expr_type type = type_of(field);
		strings_addf(&names, "%s%s", aggregate_is_key(field->aggregate) ? "" : "inclusive_",
			     field->name);
		variables[i] = (struct expr_variable){ field->name, type, false };
		variables[fields + COMMON + i] =
			(struct expr_variable){ names.items[i], type, false };
	}
	if (collector->kind == EXPSH_EVENTS) {
		for (size_t i = 0; i < LENGTH(event_aliases); i++) {
			size_t alias = first_alias(collector) + i;
			variables[alias] = variables[resolve_alias(collector, alias)];
			variables[alias].name = event_aliases[i].name;
		}
	}
	struct filter *filter = NEW(struct filter, 0);
	*ret = filter;
	TRY(expr_parse_condition(text, variables, &filter->whole));
	return add_part(filter, query, variables, filter->whole);
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	array_each(stage, filter->stages, LENGTH(filter->stages))
		free(stage->items);
	expr_free(filter->whole);
	free(filter);
}

bool filter_has(const struct filter *filter, enum stage stage)
{
	return filter && filter->stages[stage].count;
}

bool filter_mentions(const struct filter *filter, size_t field)
{
	return filter && expr_uses(filter->whole, field);
}

static bool mentions_common(const struct query *query, size_t variable)
{
	return filter_mentions(query->filter, query->collector->field_count + variable);
}

bool filter_tests_time(const struct query *query)
{
	return mentions_common(query, TIME);
}

bool filter_tests_threads(const struct query *query)
{
	return mentions_common(query, THREAD) || mentions_common(query, TID) ||
	       mentions_common(query, NAME);
}

struct subject {
	const struct query *query;
	const struct result *result;
	const struct group *group;
	const int64_t *values, *inclusive;
};

static union expr_value field_value(const struct subject *subject, const int64_t *values,
				    size_t index)
{
	const struct collector *collector = subject->query->collector;
	if (collector->fields[index].is_text)
		return (union expr_value){ .text = group_text(collector, subject->group, index) };
	if (field_is_whole(&collector->fields[index]))
		return (union expr_value){ values[index] };
	return (union expr_value){ .real = collector_value(collector, values, index) };
}

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	(void)argument;
	const struct subject *subject = context;
	const struct group *group = subject->group;
	const struct code *code = group->key.code;
	size_t fields = subject->query->collector->field_count;
	variable = resolve_alias(subject->query->collector, variable);
	if (variable < fields)
		return field_value(subject, subject->values, variable);
	switch (variable - fields) {
	case HOST:
		return (union expr_value){ .text = group->choice->host };
	case PID:
		return (union expr_value){ group->choice->process.pid };
	case RANK:
		return (union expr_value){ group->choice->process.rank };
	case THREAD:
		return (union expr_value){ group->thread->number };
	case TID:
		return (union expr_value){ group->thread->tid };
	case NAME:
		return (union expr_value){ .text = group->thread->name };
	case TIME:
		return (union expr_value){ .real = (double)group->key.time / SECOND };
	case FUNCTION:
		return (union expr_value){ .text = code_physical(code)->function };
	case OBJECT:
		return (union expr_value){ .text = code->object };
	case SOURCE:
		return (union expr_value){ .text = code->file };
	case LINE:
		return (union expr_value){ code->line };
	case PERCENT:
		return (union expr_value){ .real = result_share(subject->query, subject->result,
								subject->values) };
	case INCLUSIVE_PERCENT:
		return (union expr_value){ .real = result_share(subject->query, subject->result,
								subject->inclusive) };
	default:
		return field_value(subject, subject->inclusive, variable - fields - COMMON);
	}
}

bool filter_passes(const struct query *query, enum stage stage, const struct result *result,
		   const struct group *group, const int64_t *values)
{
	if (!query->filter)
		return true;
	struct subject subject = { .query = query,
				   .result = result,
				   .group = group,
				   .values = values,
				   .inclusive = group->has_inclusive ? group->inclusive : values };
	bool holds;
	array_each(part, query->filter->stages[stage].items, query->filter->stages[stage].count)
		if (!expr_test(*part, look_up, &subject, &holds) || !holds)
			return false;
	return true;
}
