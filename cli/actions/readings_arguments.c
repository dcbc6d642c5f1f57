// The arguments of a view whose shape is made from readings.
#include "cli/actions/readings_arguments.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "db/query/readings.h"

static struct error *check_command(const struct invocation *call)
{
	if (call->lists['f'].count)
		return error_new("this view takes no -f\n  Choose metrics with -m.");
	if (starts_with(call->command->name, "cViewCl"))
		return error_new(
			"%s takes no metrics: it groups threads by their code, and metrics have "
			"neither\n  expCompare -h '*' sets hosts side by side.",
			call->command->name);
	return NULL;
}

static bool is_among(const struct strings *words, const char *typed)
{
	array_each(word, words->items, words->count)
		if (!strcasecmp(*word, typed))
			return true;
	return false;
}

static struct error *check_modifiers(const struct shape_arguments *arguments,
				     const struct profile *profile)
{
	static const char *const common[] = { "hosts", "live", "metrics", "summary", "timeline" };
	cleanup_strings struct strings known = { 0 };
	array_each(word, common, LENGTH(common))
		strings_add(&known, *word);
	shapes_list_modifiers_of_input(SHAPE_OF_READINGS, &known);
	strings_sort_unique(&known);
	array_each(word, arguments->modifiers.items, arguments->modifiers.count) {
		if (is_among(&known, *word))
			continue;
		// A shape that fits any data is about more than the one collector.
		const struct shape *shape = profile->shape;
		cleanup_free char *subject = shape->kinds == ANY_KIND
						     ? xasprintf("a view of %s", shape->modifier)
						     : xstrdup(profile->query.collector->name);
		cleanup_free char *hint = strings_suggest(&known, *word);
		cleanup_free char *all = strings_join(&known, ", ");
		return error_new("%s has no -v %s%s\n  There are: %s.", subject, *word, hint, all);
	}
	return NULL;
}

static void choose_metrics(const struct operands *typed, struct chosen_readings *readings)
{
	cleanup_buffer struct buffer names = { 0 };
	array_each(name, typed->items, typed->count) {
		if (!strcasecmp(name->text, "rate"))
			readings->as_rates = true;
		else
			buffer_join(&names, ",", name->text);
	}
	if (names.size)
		readings->names = buffer_take(&names);
}

// Returns the shortest sensible step: the collector's interval, since shorter steps would mostly be
// empty. The page joins its points with lines, and can take the shortest interval of all
// collectors.
static int64_t find_least_step(const struct profile *profile)
{
	int64_t least = NEVER;
	array_each(collector, profile->scope.collectors, profile->query.collector_count) {
		int64_t interval;
		cleanup_error struct error *no_interval =
			duration_parse(collector_param(*collector, "interval"), SECOND, &interval);
		if (no_interval ||
		    (!collector_has_readings(*collector) && *collector != profile->query.collector))
			continue;
		bool counts_too = profile->subject.is_every_metric &&
				  (profile->display.is_for_page || least == NEVER);
		if (*collector == profile->query.collector || counts_too)
			least = MIN(least, interval);
	}
	return least == NEVER ? SLICE : least;
}

struct error *readings_arguments_parse(const struct invocation *call,
				       const struct shape_arguments *arguments,
				       struct profile *profile)
{
	TRY(check_command(call));
	TRY(check_modifiers(arguments, profile));
	if (profile->shape->prepare)
		TRY(profile->shape->prepare(profile, arguments));
	profile->readings.only_numbers = shapes_have_modifier(arguments, "metrics");
	profile->readings.by_host = shapes_have_modifier(arguments, "hosts");
	choose_metrics(&call->lists['m'], &profile->readings);
	profile->query.least_step = find_least_step(profile);
	if (!call->rest.text)
		return NULL;
	struct error *err = readings_parse_condition(call->rest.text, &profile->readings.filter);
	if (err)
		err->column += (int)call->rest.offset;
	return err;
}
