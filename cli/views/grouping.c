// Ways to complete a query's grouping, which several shapes share.
#include "cli/views/grouping.h"

#include "base/aggregate.h"
#include "base/clock.h"

enum {
	STEPS_A_SPARK = 30
};

struct error *grouping_by_stacks(struct query *query)
{
	struct grouping *grouping = &query->grouping;
	if (grouping->code == CODE_OBJECT || grouping->code == CODE_FILE)
		return error_new("stacks are made of functions or statements");
	grouping->code = grouping->code == CODE_STATEMENT ? CODE_FRAME : CODE_STACK;
	return NULL;
}

void grouping_as_trace(struct query *query)
{
	const struct collector *collector = query->collector;
	struct grouping *grouping = &query->grouping;
	grouping->singly = collector->keeps_events;
	grouping->steps = grouping->singly ? 0 : SIZE_MAX;
	grouping->who = WHO_THREAD;
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_is_key(collector->fields[i].aggregate))
			grouping->fields |= 1U << i;
	if (collector->is_sampled && !grouping->code)
		grouping->code = CODE_FUNCTION;
}

struct error *grouping_set_steps(struct profile *profile, const struct shape_arguments *arguments)
{
	struct query *query = &profile->query;
	struct grouping *grouping = &query->grouping;
	if (shapes_have_modifier(arguments, "timeline")) {
		if (grouping->steps || grouping->singly)
			return error_new("-v timeline cannot go with time or trace");
		grouping->series = arguments->steps ?: STEPS_A_SPARK;
	}
	if (grouping->steps && arguments->steps)
		grouping->steps = arguments->steps;
	// Steps shorter than the collector's interval, if it has one, would mostly be empty.
	error_free(duration_parse(collector_param(query->collector, "interval"), SECOND,
				  &query->least_step));
	return NULL;
}

struct error *grouping_check_only_code(const struct profile *profile)
{
	const struct grouping *grouping = &profile->query.grouping;
	if (grouping->who || grouping->fields || grouping->steps)
		return error_new(
			"-v %s takes no other grouping\n  Narrow it with targets, -I or where.",
			profile->shape->modifier);
	return NULL;
}
