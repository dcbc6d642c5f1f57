// The arguments of a view of metrics or logs, or of changes.
#include "cli/actions/readings_arguments.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/actions/view_arguments.h"
#include "db/query/readings.h"

enum {
	ROWS_FOR_PEOPLE = 40,
	STEPS_A_SPARK = 20,
	STEPS_A_TIMELINE = 60,
	STEPS_FOR_PROGRAMS = 10000
};

// What every collector has is left to the common views: when it was on, and how much it recorded.
bool view_arguments_is_of_metrics(const struct invocation *call, const struct profile *profile)
{
	if (call_has(call, "changes"))
		return true;
	return collector_has_readings(profile->query.collector) &&
	       !(call_has(call, "timeline") && (!profile->is_named || call_has(call, "hosts")));
}

static struct error *check_modifiers(const struct invocation *call, const struct profile *profile)
{
	static const char *const known[] = { "changes", "hosts", "live",     "metrics",
					     "summary", "time",	 "timeline", "trace" };
	const struct strings all = { (char **)known, LENGTH(known) };
	const char *word = call->own_modifiers.count ? call->own_modifiers.items->text : NULL;
	array_each(each, call->modifiers.items, call->modifiers.count)
		word = strings_contain(&all, *each) ? word : *each;
	if (call->lists['f'].count)
		return error_new("this view takes no -f\n  Choose metrics with -m.");
	if (call->command->takes & TAKES_SIDES || starts_with(call->command->name, "cViewCl"))
		return error_new("%s takes no metrics\n  expView sets hosts side by side, and -v "
				 "changes a span against the rest.",
				 call->command->name);
	if (!word)
		return NULL;
	cleanup_free char *hint = strings_suggest(&all, word), *list = strings_join(&all, ", ");
	return error_new("%s has no -v %s%s\n  There are: %s.",
			 call_has(call, "changes") ? "a view of changes"
						   : profile->query.collector->name,
			 word, hint, list);
}

static enum shape choose_shape(const struct invocation *call, const struct profile *profile)
{
	bool is_log = !profile->is_every_metric && profile->query.collector->kind == EXPSH_LINES &&
		      !call->lists['m'].count && !call_has(call, "metrics");
	return call_has(call, "changes")	       ? SHAPE_CHANGES
	       : call_has(call, "time")		       ? SHAPE_STEPS
	       : is_log && !call_has(call, "timeline") ? SHAPE_LINES
	       : call_has(call, "trace")	       ? SHAPE_READINGS
						       : SHAPE_CHARTS;
}

// A chart that is finer than the readings would be a comb. The page joins its points, and so can
// have the finest of all collectors.
static int64_t find_interval(const struct profile *profile)
{
	int64_t least = NEVER, interval;
	array_each(each, profile->collectors, profile->query.collector_count) {
		cleanup_error struct error *none =
			duration_parse(collector_param(*each, "interval"), SECOND, &interval);
		if (!none && collector_has_readings(*each) &&
		    (*each == profile->query.collector ||
		     (profile->is_every_metric && (profile->is_for_page || least == NEVER))))
			least = MIN(least, interval);
	}
	return least == NEVER ? SLICE : least;
}

// Live, a table shows the latest readings. Otherwise the whole span is fitted into its rows.
static size_t fit_steps(const struct invocation *call, struct profile *profile)
{
	size_t hosts = 0;
	array_each(choice, profile->choices, profile->query.choice_count)
		hosts += process_is_host(&choice->process);
	size_t steps = profile->limit ? MAX(profile->limit / MAX(hosts, 1), 1) : STEPS_FOR_PROGRAMS;
	profile->is_rolling =
		call_has(call, "live") && profile->limit && !profile->query.span.given;
	return steps;
}

struct error *view_arguments_parse_metrics(const struct invocation *call, uint32_t steps,
					   struct profile *profile)
{
	TRY(check_modifiers(call, profile));
	cleanup_buffer struct buffer names = { 0 };
	array_each(name, call->lists['m'].items, call->lists['m'].count) {
		if (!strcasecmp(name->text, "rate"))
			profile->as_rates = true;
		else
			buffer_join(&names, ",", name->text);
	}
	profile->metric_names = names.size ? buffer_take(&names) : NULL;
	enum shape shape = profile->shape = choose_shape(call, profile);
	profile->is_every_metric |= shape == SHAPE_CHANGES && !profile->is_named;
	if (profile->is_brief && shape == SHAPE_CHARTS)
		profile->limit = ROWS_FOR_PEOPLE;

	struct query *query = &profile->query;
	query->least_step = find_interval(profile);
	query->grouping.singly = shape == SHAPE_LINES || shape == SHAPE_READINGS;
	if (shape == SHAPE_STEPS || shape == SHAPE_CHARTS)
		query->grouping.series = steps
						 ?: shape == SHAPE_STEPS ? fit_steps(call, profile)
					    : call_has(call, "timeline") ? STEPS_A_TIMELINE
									 : STEPS_A_SPARK;
	struct error *err = call->rest.text ? readings_parse_condition(call->rest.text,
								       &profile->reading_filter)
					    : NULL;
	if (err)
		err->column += (int)call->rest.offset;
	return err;
}
