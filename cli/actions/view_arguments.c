// The arguments of a view.
#include "cli/actions/view_arguments.h"

#include <ctype.h>
#include <strings.h>

#include "base/aggregate.h"
#include "cli/actions/readings_arguments.h"
#include "cli/actions/time_spans.h"
#include "cli/export/export.h"
#include "cli/shell/parse.h"
#include "cli/shell/shell.h"
#include "cli/views/figures.h"
#include "db/query/filter.h"

enum {
	ROWS_FOR_PEOPLE = 20,
	STEPS_FOR_PROGRAMS = 10000,
	STEPS_A_SPARK = 30,
	STEPS_A_TIMELINE = 50,
	STEPS_A_LANE = 76
};

const char *const view_arguments_modifiers[] = { "functions", "statements", "linkedobjects",
						 "files",     "hosts",	    "processes",
						 "ranks",     "threads",    "time",
						 "trace",     "calltrees",  "tracebacks",
						 "fullstack", "butterfly",  "source",
						 "timeline",  "summary",    "live",
						 "metrics",   "changes",    NULL };

static const struct level {
	const char *modifier;
	enum code_level code;
	enum who_level who;
	enum shape shape;
} levels[] = {
	{ "functions", .code = CODE_FUNCTION },
	{ "statements", .code = CODE_STATEMENT },
	{ "linkedobjects", .code = CODE_OBJECT },
	{ "files", .code = CODE_FILE },
	{ "hosts", .who = WHO_HOST },
	{ "processes", .who = WHO_PROCESS },
	{ "ranks", .who = WHO_RANK },
	{ "threads", .who = WHO_THREAD },
	{ "calltrees", .shape = SHAPE_CALLTREE },
	{ "tracebacks", .shape = SHAPE_TRACEBACK },
	{ "butterfly", .shape = SHAPE_BUTTERFLY },
	{ "source", .shape = SHAPE_SOURCE },
};

static void view_names(const struct experiment *experiment, struct strings *ret)
{
	array_each(collector, experiment->collectors, experiment->collector_count) {
		strings_add_once(ret, (*collector)->name);
		strings_add_once(ret, (*collector)->type);
		if (collector_has_readings(*collector))
			strings_add_once(ret, VIEW_OF_ALL_READINGS);
		array_each(view, (*collector)->views, (*collector)->view_count)
			strings_add_once(ret, view->name);
	}
}

void view_arguments_complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	if (shell_focused(shell))
		view_names(shell_focused(shell), ret);
}

void view_arguments_list_keys(const struct collector *collector, struct strings *ret)
{
	array_each(field, collector->fields, collector->field_count)
		if (aggregate_is_key(field->aggregate))
			strings_add_once(ret, field->name);
}

static bool find_view(const char *name, struct profile *profile)
{
	array_each(each, profile->collectors, profile->query.collector_count) {
		const struct collector *collector = profile->query.collector = *each;
		profile->view = collector->views;
		profile->is_every_probe =
			collector->kind == EXPSH_AGGREGATIONS && !strcasecmp(name, collector->type);
		profile->is_every_metric = collector_has_readings(collector) &&
					   !strcasecmp(name, VIEW_OF_ALL_READINGS);
		if (!strcasecmp(name, collector->name) || !strcasecmp(name, "stats") ||
		    profile->is_every_probe || profile->is_every_metric)
			return true;
		array_each(view, collector->views, collector->view_count)
			if (!strcasecmp(name, (profile->view = view)->name))
				return true;
	}
	array_each(each, profile->collectors, profile->query.collector_count) {
		profile->view = (profile->query.collector = *each)->views;
		if (!strcasecmp(name, (*each)->type))
			return true;
	}
	return false;
}

// An exact name wins over a shorter one with a number of rows after it.
static struct error *choose_view(const struct experiment *experiment, const char *typed,
				 struct profile *profile)
{
	if (!experiment->collector_count)
		return error_new("experiment %u has no collector, and so no data\n  Add one: "
				 "expAttach pcsamp.",
				 experiment->id);
	cleanup_free char *name = xstrdup(typed);
	size_t length = strlen(name);
	for (; !find_view(name, profile); name[--length] = '\0') {
		if (length && isdigit((unsigned char)name[length - 1]))
			continue;
		cleanup_strings struct strings names = { 0 };
		view_names(experiment, &names);
		cleanup_free char *hint = strings_suggest(&names, name),
				  *all = strings_join(&names, ", ");
		return error_new("experiment %u has no view '%s'%s\n  It has: %s.", experiment->id,
				 typed, hint, all);
	}
	profile->is_named = strcasecmp(name, "stats") != 0;
	profile->is_brief &= !typed[length];
	profile->limit = typed[length]	     ? strtoull(typed + length, NULL, 10)
			 : profile->is_brief ? ROWS_FOR_PEOPLE
					     : 0;
	profile->query.order = profile->view->order;
	return NULL;
}

// file or files, latency or latencies.
static bool names_field(const char *word, const struct field *field)
{
	int stem = (int)strlen(field->name) - 1;
	cleanup_free char *several = field->name[MAX(stem, 0)] == 'y'
					     ? xasprintf("%.*sies", stem, field->name)
					     : xasprintf("%ss", field->name);
	return !strcasecmp(word, field->name) || !strcasecmp(word, several);
}

static unsigned key_fields(const struct collector *collector, const char *word)
{
	unsigned fields = 0;
	for (size_t i = 0; i < collector->field_count; i++)
		if (aggregate_is_key(collector->fields[i].aggregate) &&
		    (!word || names_field(word, &collector->fields[i])))
			fields |= 1U << i;
	return fields;
}

// A collector that keeps no single events has its finest sums shown instead.
static void group_as_trace(struct query *query)
{
	struct grouping *grouping = &query->grouping;
	grouping->singly = query->collector->keeps_events;
	grouping->steps = grouping->singly ? 0 : SIZE_MAX;
	grouping->who = WHO_THREAD;
	grouping->fields = key_fields(query->collector, NULL);
	if (query->collector->is_sampled && !grouping->code)
		grouping->code = CODE_FUNCTION;
}

static struct error *apply_modifier(const char *word, struct profile *profile)
{
	struct query *query = &profile->query;
	struct grouping *grouping = &query->grouping;
	if (query->collector->kind == EXPSH_AGGREGATIONS && !strcasecmp(word, "aggregations")) {
		profile->shape = SHAPE_AGGREGATIONS;
		return NULL;
	}
	if (*word == '~') {
		grouping->typical |= key_fields(query->collector, word + 1);
		return NULL;
	}
	if (key_fields(query->collector, word)) {
		grouping->fields |= key_fields(query->collector, word);
		return NULL;
	}
	if (!strcasecmp(word, "time")) {
		grouping->steps = profile->limit ?: STEPS_FOR_PROGRAMS;
		profile->limit = 0;
		return NULL;
	}
	array_each(level, levels, LENGTH(levels)) {
		if (strcasecmp(word, level->modifier) != 0)
			continue;
		if (level->code && grouping->code && level->code != grouping->code)
			return error_new("a view is by one kind of place in the code, so -v %s is "
					 "one too many",
					 word);
		if (level->shape && profile->shape)
			return error_new("a view has one shape, so -v %s is one too many", word);
		profile->shape = level->shape ?: profile->shape;
		grouping->code = level->code ?: grouping->code;
		grouping->who = MAX(grouping->who, level->who);
		return NULL;
	}
	cleanup_strings struct strings known = { 0 };
	view_arguments_list_keys(query->collector, &known);
	for (size_t i = 0; view_arguments_modifiers[i]; i++)
		strings_add(&known, view_arguments_modifiers[i]);
	if (strings_contain(&known, word))
		return NULL;
	cleanup_free char *hint = strings_suggest(&known, word), *all = strings_join(&known, ", ");
	return error_new("%s has no -v %s%s\n  There are: %s.", query->collector->name, word, hint,
			 all);
}

static struct error *fit_shape(const struct invocation *call, struct profile *profile)
{
	struct query *query = &profile->query;
	struct grouping *grouping = &query->grouping;
	enum shape shape = profile->shape;
	if (shape == SHAPE_SOURCE) {
		grouping->code = CODE_STATEMENT;
	} else if (shape == SHAPE_LANES) {
		group_as_trace(query);
	} else if (shape != SHAPE_TIMELINE && (shape || call_has(call, "fullstack"))) {
		if (grouping->code == CODE_OBJECT || grouping->code == CODE_FILE)
			return error_new("stacks are made of functions or statements");
		grouping->code = grouping->code == CODE_STATEMENT ? CODE_FRAME : CODE_STACK;
	}
	if (shape == SHAPE_BUTTERFLY && !query->functions.count)
		return error_new("-v butterfly needs -f FUNCTION");
	if ((shape == SHAPE_BUTTERFLY || shape == SHAPE_SOURCE) &&
	    (grouping->who || grouping->fields || grouping->steps))
		return error_new(
			"-v %s takes no other grouping\n  Narrow it with targets, -I or where.",
			shape == SHAPE_SOURCE ? "source" : "butterfly");
	// Open|SpeedShop's calltrees,fullstack lists whole stacks.
	if (call_has(call, "fullstack") && shape <= SHAPE_TRACEBACK)
		profile->shape = SHAPE_ROWS;
	return NULL;
}

static struct error *parse_steps(const struct operand *typed, uint32_t *ret)
{
	if (typed->text && (!id_parse(typed->text, ret) || !*ret || *ret > STEPS_FOR_PROGRAMS))
		return error_at(error_new("--steps is a number from 1 to %d", STEPS_FOR_PROGRAMS),
				typed->offset);
	return NULL;
}

static struct error *choose_steps(const struct invocation *call, struct profile *profile)
{
	const struct operand *typed = &call->options[(size_t)*OPTION_STEPS];
	struct grouping *grouping = &profile->query.grouping;
	uint32_t steps = profile->shape == SHAPE_LANES	    ? STEPS_A_LANE
			 : profile->shape == SHAPE_TIMELINE ? STEPS_A_TIMELINE
							    : STEPS_A_SPARK;
	TRY(parse_steps(typed, &steps));
	if (profile->shape == SHAPE_LANES) {
		profile->lane_steps = steps;
		return NULL;
	}
	if (call_has(call, "timeline") && (grouping->steps || grouping->singly))
		return error_new("-v timeline cannot go with time or trace");
	// A chart that is finer than the collector's readings would be a comb.
	if (profile->shape != SHAPE_TIMELINE)
		error_free(duration_parse(collector_param(profile->query.collector, "interval"),
					  SECOND, &profile->query.least_step));
	grouping->series = call_has(call, "timeline") ? steps : 0;
	grouping->steps = grouping->steps && typed->text ? steps : grouping->steps;
	return NULL;
}

static struct error *choose_grouping(const struct invocation *call, struct profile *profile)
{
	array_each(word, call->modifiers.items, call->modifiers.count)
		TRY(apply_modifier(*word, profile));
	array_each(word, call->own_modifiers.items, call->own_modifiers.count)
		TRY(error_at(apply_modifier(word->text, profile), word->offset));

	const struct grouping *grouping = &profile->query.grouping;
	bool is_trace = call_has(call, "trace");
	bool has_subject = grouping->code || grouping->fields || profile->shape || is_trace ||
			   call_has(call, "fullstack");
	bool is_given = has_subject || grouping->who || grouping->steps;
	if (!is_given && call_has(call, "timeline"))
		profile->shape = profile->is_named && profile->query.collector->kind == EXPSH_EVENTS
					 ? SHAPE_LANES
					 : SHAPE_TIMELINE;
	// A probe's aggregations can be had for each host or thread.
	if (profile->query.collector->kind == EXPSH_AGGREGATIONS &&
	    profile->view == profile->query.collector->views && profile->is_every_probe &&
	    !has_subject && !grouping->steps && !call_has(call, "timeline"))
		is_given = false;
	cleanup_free char *defaults = xstrdup(is_given || profile->shape ? ""
					      : *profile->view->modifier ? profile->view->modifier
									 : "functions");
	for (char *rest = defaults, *word; (word = strsep(&rest, ",")) && *word;) {
		is_trace |= !strcmp(word, "trace");
		TRY(apply_modifier(word, profile));
	}
	if (is_trace && profile->shape)
		return error_new("-v trace shows single events, as rows");
	TRY(fit_shape(call, profile));
	if (is_trace)
		group_as_trace(&profile->query);
	return choose_steps(call, profile);
}

static struct error *choose_filter(const struct operand *condition, struct query *query)
{
	struct error *err =
		condition->text ? filter_parse(condition->text, query, &query->filter) : NULL;
	if (err)
		err->column += (int)condition->offset;
	return err;
}

static struct error *check_one_probe(const struct profile *profile)
{
	array_each(other, profile->collectors, profile->query.collector_count)
		if ((*other)->kind == EXPSH_AGGREGATIONS &&
		    !strcmp((*other)->type, profile->query.collector->type) &&
		    *other != profile->query.collector)
			return error_new("this view is of one probe\n  Name it, as in %s.",
					 (*other)->name);
	return NULL;
}

struct error *view_arguments_parse(const struct invocation *call,
				   const struct experiment *experiment, struct profile *ret)
{
	const struct operand *name = call->operands.items;
	const struct operands *spans = &call->lists['I'];
	TRY(profile_begin(ret, experiment, &call->targets));
	ret->has_summary = call_has(call, "summary");

	TRY(error_at(choose_view(experiment, name ? name->text : "stats", ret),
		     name ? name->offset : 0));
	const struct operand *rows = &call->options[(size_t)*OPTION_ROWS];
	uint32_t limit = ret->limit;
	if (rows->text && !id_parse(rows->text, &limit))
		return error_at(error_new("--rows takes a number"), rows->offset);
	ret->limit = rows->text ? limit : ret->limit;
	ret->is_brief &= !rows->text;
	array_each(function, call->lists['f'].items, call->lists['f'].count)
		strings_add(&ret->query.functions, function->text);

	if (spans->count > 1 && !(call->command->takes & TAKES_SIDES))
		return error_at(error_new("%s takes one span of time\n  expCompare sets several "
					  "side by side.",
					  call->command->name),
				spans->items[1].offset);
	if (spans->count)
		TRY(error_at(span_parse(spans->items->text, &ret->query.span),
			     spans->items->offset));
	// The page's time axis always counts from the first data.
	ret->query.span.shows_absolute = ret->query.span.is_absolute && !ret->is_for_page;
	uint32_t steps = 0;
	if (view_arguments_is_of_metrics(call, ret))
		return parse_steps(&call->options[(size_t)*OPTION_STEPS], &steps)
			       ?: view_arguments_parse_metrics(call, steps, ret);
	TRY(choose_grouping(call, ret));
	array_each(metric, call->lists['m'].items, call->lists['m'].count)
		TRY(error_at(figures_choose(ret, metric->text), metric->offset));
	if (ret->is_every_probe && ret->shape != SHAPE_AGGREGATIONS)
		TRY(check_one_probe(ret));
	string_set(&ret->condition, call->rest.text);
	return choose_filter(&call->rest, &ret->query);
}

void view_arguments_complete_value(struct shell *shell, char option, struct strings *ret)
{
	struct experiment *experiment = shell_focused(shell);
	if (option == 'F')
		export_list_formats(ret);
	if (experiment && option == 'v')
		array_each(collector, experiment->collectors, experiment->collector_count)
			view_arguments_list_keys(*collector, ret);
	if (experiment && option == 'm')
		array_each(collector, experiment->collectors, experiment->collector_count)
			figures_list(*collector, ret);
	cleanup_listing struct listing names = { 0 };
	if (experiment && option == 'f')
		error_free(experiment_list(experiment, catalog_functions, &names));
	if (experiment && option == 'm')
		error_free(experiment_list(experiment, catalog_metrics, &names));
	array_each(name, names.items, names.count)
		strings_add(ret, name->text[0]);
}

struct error *view_arguments_parse_text(struct shell *shell, const char *arguments,
					struct words *words, struct invocation *ret)
{
	cleanup_free char *line = xasprintf("expView %s", arguments);
	*ret = (struct invocation){ .shell = shell, .is_stored = true };
	struct error *err =
		words_split(line, &(struct syntax){ .commands = shell->commands }, words)
			?: parse_command(shell->commands, words, ret);
	if (err)
		err->column = 0;
	return err;
}
