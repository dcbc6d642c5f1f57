// A view's `where`.
#include "db/query/filter.h"

#include "base/aggregate.h"
#include "base/clock.h"
#include "base/expr.h"

// The collector's fields come before these, and so win a name, and their inclusive forms after.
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
	COMMON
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

struct filter {
	struct expr *whole;
	struct {
		const struct expr **items;
		size_t count;
	} stages[STAGE_COUNT];
};

static bool groups_have(const struct query *query, size_t variable)
{
	const struct grouping *grouping = &query->grouping;
	size_t fields = query->collector->field_count;
	enum code_level code = grouping->code;
	if (variable < fields)
		return (grouping->fields | grouping->typical) >> variable & 1;
	switch (variable - fields) {
	case HOST:
		return grouping->who;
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

static struct error *add_part(struct filter *filter, const struct query *query,
			      const struct expr_variable *variables, const struct expr *part)
{
	const struct expr *left, *right;
	if (expr_split(part, &left, &right))
		return add_part(filter, query, variables, left)
			       ?: add_part(filter, query, variables, right);

	const struct collector *collector = query->collector;
	const char *sum = NULL, *lacking = NULL;
	bool has_code = false, has_others = false;
	for (size_t i = 0, fields = collector->field_count; variables[i].name; i++) {
		if (!expr_uses(part, i))
			continue;
		if (i < fields ? !aggregate_is_key(collector->fields[i].aggregate)
			       : i >= fields + PERCENT)
			sum = variables[i].name;
		else if (!groups_have(query, i))
			lacking = variables[i].name;
		*(i >= fields + FUNCTION ? &has_code : &has_others) = true;
	}
	bool singly = query->grouping.singly;
	if (sum && lacking && !singly)
		return error_at(error_new("%s is a sum over a row, and this view's rows have no "
					  "one %s\n  Test the two apart, with && between them.",
					  sum, lacking),
				0);
	enum stage stage = singly				 ? STAGE_RECORDS
			   : sum				 ? STAGE_SUMS
			   : has_code && !has_others && !lacking ? STAGE_GROUPS
			   : has_code				 ? STAGE_CODE
								 : STAGE_RECORDS;
	add_to_stage(filter, stage, part);
	if (uses_only(query, variables, part, HOST, NAME))
		add_to_stage(filter, STAGE_OWNERS, part);
	else if (uses_only(query, variables, part, TIME, TIME))
		add_to_stage(filter, STAGE_TIMES, part);
	return NULL;
}

struct error *filter_parse(const char *text, const struct query *query, struct filter **ret)
{
	const struct collector *collector = query->collector;
	size_t fields = collector->field_count;
	struct expr_variable variables[2 * EXPSH_MAX_FIELDS + COMMON + 1] = { 0 };
	cleanup_strings struct strings names = { 0 };
	memcpy(variables + fields, common, sizeof(common));
	for (size_t i = 0; i < fields; i++) {
		const struct field *field = &collector->fields[i];
		enum expr_type type = field->is_text	      ? EXPR_TEXT
				      : field_is_whole(field) ? EXPR_INT
							      : EXPR_REAL;
		strings_addf(&names, "%s%s", aggregate_is_key(field->aggregate) ? "" : "inclusive_",
			     field->name);
		variables[i] = (struct expr_variable){ field->name, type, false };
		variables[fields + COMMON + i] =
			(struct expr_variable){ names.items[i], type, false };
	}
	struct filter *filter = *ret = NEW(struct filter, 0);
	return expr_parse_condition(text, variables, &filter->whole)
		       ?: add_part(filter, query, variables, filter->whole);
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
	return field_is_whole(&collector->fields[index])
		       ? (union expr_value){ values[index] }
		       : (union expr_value){ .real = collector_value(collector, values, index) };
}

static union expr_value look_up(void *context, size_t variable, int64_t argument)
{
	(void)argument;
	const struct subject *subject = context;
	const struct group *group = subject->group;
	const struct code *code = group->key.code;
	size_t fields = subject->query->collector->field_count;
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
	struct subject subject = { query, result, group, values,
				   group->has_inclusive ? group->inclusive : values };
	bool holds;
	array_each(part, query->filter->stages[stage].items, query->filter->stages[stage].count)
		if (!expr_test(*part, look_up, &subject, &holds) || !holds)
			return false;
	return true;
}
