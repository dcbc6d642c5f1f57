// Reads the arguments that every view has: its name, limit, functions and span.
#include "cli/actions/view_arguments.h"

#include <ctype.h>
#include <strings.h>

#include "cli/actions/readings_arguments.h"
#include "cli/actions/sums_arguments.h"
#include "cli/actions/time_spans.h"
#include "cli/export/export.h"
#include "cli/shell/parse.h"
#include "cli/shell/shell.h"
#include "cli/views/figures.h"
#include "cli/views/grouping.h"
#include "collectors/builtin.h"

enum {
	ROWS_FOR_PEOPLE = 20
};

const char *const view_arguments_modifiers[] = {
	"functions", "statements", "linkedobjects", "files",	 "hosts",    "processes", "ranks",
	"threads",   "time",	   "trace",	    "fullstack", "timeline", "summary",	  "live",
	"metrics",   "native",	   "python",	    "steps",	 NULL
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
	strings_add(ret, VIEW_OF_SNAPSHOTS);
	if (shell_focused(shell))
		view_names(shell_focused(shell), ret);
}

// Two collectors may have views of one name, so the name may also be COLLECTOR::VIEW.
static const struct view *find_own_view(const struct collector *collector, const char *name)
{
	cleanup_free char *qualifier = xasprintf("%s::", collector->name);
	if (starts_with(name, qualifier))
		name += strlen(qualifier);
	array_each(view, collector->views, collector->view_count)
		if (!strcasecmp(name, view->name))
			return view;
	return NULL;
}

// Sets the profile's collector and subject from a name: a collector's, a view's, or one that stands
// for several collectors. A type's name, such as io for io@disk, counts last.
static bool find_view(const char *name, struct profile *profile)
{
	struct view_subject *subject = &profile->subject;
	array_each(each, profile->scope.collectors, profile->query.collector_count) {
		const struct collector *collector = *each;
		subject->is_every_probe =
			collector->kind == EXPSH_AGGREGATIONS && !strcasecmp(name, collector->type);
		subject->is_every_metric = collector_has_readings(collector) &&
					   !strcasecmp(name, VIEW_OF_ALL_READINGS);
		bool means_first_view = !strcasecmp(name, collector->name) ||
					!strcasecmp(name, "stats") || subject->is_every_probe ||
					subject->is_every_metric;
		subject->view =
			means_first_view ? collector->views : find_own_view(collector, name);
		profile->query.collector = collector;
		if (means_first_view || subject->view)
			return true;
	}
	// The name may be a built-in collector's alias.
	const struct expsh_collector *builtin = builtin_collector(name);
	const char *type = builtin ? builtin->name : name;
	array_each(collector, profile->scope.collectors, profile->query.collector_count) {
		if (!strcasecmp(type, (*collector)->type)) {
			profile->query.collector = *collector;
			subject->view = (*collector)->views;
			return true;
		}
	}
	return false;
}

static struct error *refuse_view(const struct experiment *experiment, const char *typed,
				 const char *name)
{
	cleanup_strings struct strings names = { 0 };
	view_names(experiment, &names);
	cleanup_free char *hint = strings_suggest(&names, name);
	cleanup_free char *all = strings_join(&names, ", ");
	return error_new("experiment %u has no view '%s'%s\n  It has: %s.", experiment->id, typed,
			 hint, all);
}

// Reads a view's name, which may end in a number of rows, as in pcsamp10. Digits are taken off one
// by one, so that the longest name wins.
static struct error *choose_view(const struct experiment *experiment, const char *typed,
				 struct profile *profile)
{
	if (!experiment->collector_count)
		return error_new("experiment %u has no collector, and so no data\n  Add one: "
				 "expAttach pcsamp.",
				 experiment->id);
	cleanup_free char *name = xstrdup(typed);
	size_t length = strlen(name);
	while (!find_view(name, profile)) {
		if (!length || !isdigit((unsigned char)name[length - 1]))
			return refuse_view(experiment, typed, name);
		length--;
		name[length] = '\0';
	}
	profile->subject.is_named = strcasecmp(name, "stats") != 0;
	if (typed[length]) {
		profile->display.is_brief = false;
		profile->display.limit = strtoull(typed + length, NULL, 10);
	} else {
		profile->display.limit = profile->display.is_brief ? ROWS_FOR_PEOPLE : 0;
	}
	profile->query.order = profile->subject.view->order;
	return NULL;
}

static struct error *parse_steps(const struct operand *typed, uint32_t *ret)
{
	if (typed->text && (!id_parse(typed->text, ret) || !*ret || *ret > MOST_STEPS))
		return error_at(error_new("--steps is a number from 1 to %d", MOST_STEPS),
				typed->offset);
	return NULL;
}

static struct error *parse_rows(const struct operand *typed, struct view_display *display)
{
	if (!typed->text)
		return NULL;
	uint32_t limit;
	if (!id_parse(typed->text, &limit))
		return error_at(error_new("--rows takes a number"), typed->offset);
	display->limit = limit;
	display->is_brief = false;
	return NULL;
}

static struct error *parse_sort(const struct operand *typed, struct view_display *display)
{
	if (!typed->text)
		return NULL;
	const char *direction = strchrnul(typed->text, ':');
	display->sort = xstrndup(typed->text, direction - typed->text);
	if (!strcmp(direction, ":up"))
		display->sort_direction = SORT_UP;
	else if (!strcmp(direction, ":down"))
		display->sort_direction = SORT_DOWN;
	else if (*direction)
		return error_at(error_new("--sort takes COLUMN, COLUMN:up or COLUMN:down"),
				typed->offset);
	return NULL;
}

static struct error *choose_span(const struct invocation *call, struct profile *profile)
{
	const struct operands *typed = &call->lists['I'];
	struct span *span = &profile->query.span;
	if (typed->count > 1 && !(call->command->takes & TAKES_SIDES))
		return error_at(error_new("%s takes one span of time\n  expCompare sets several "
					  "side by side.",
					  call->command->name),
				typed->items[1].offset);
	if (typed->count)
		TRY(error_at(span_parse(typed->items->text, span), typed->items->offset));
	// The page's time axis always counts from the first data.
	span->shows_absolute = span->is_absolute && !profile->display.is_for_page;
	return NULL;
}

// Returns the kind of data that the view shows. A collector of readings also has records of when it
// was on and how much it read. -v timeline means those if no collector is named, or if it goes by
// hosts. A heap has readings too, which -v timeline means if it stands alone.
static enum expsh_kind find_kind(const struct invocation *call, const struct profile *profile)
{
	const struct collector *collector = profile->query.collector;
	bool is_about_collection = call_has(call, "timeline") &&
				   (!profile->subject.is_named || call_has(call, "hosts"));
	if (collector_has_readings(collector) && is_about_collection)
		return EXPSH_RECORDS;
	size_t modifiers = call->modifiers.count + call->own_modifiers.count;
	if (call_has(call, "live"))
		modifiers--;
	bool is_bare_timeline =
		call_has(call, "timeline") && modifiers == 1 && !call->lists['m'].count;
	if (collector->kind == EXPSH_HEAP && profile->subject.is_named && is_bare_timeline)
		return EXPSH_READINGS;
	return collector->kind;
}

// Chooses the shape, and reads the arguments whose meaning depends on what the shape is made from.
static struct error *parse_by_shape(const struct invocation *call,
				    struct shape_arguments *arguments, struct profile *profile)
{
	array_each(word, call->modifiers.items, call->modifiers.count)
		strings_add(&arguments->modifiers, *word);
	array_each(word, call->own_modifiers.items, call->own_modifiers.count)
		strings_add(&arguments->modifiers, word->text);
	TRY(shapes_choose(SHAPE_OF_READINGS, arguments, profile));
	if (profile->shape)
		return readings_arguments_parse(call, arguments, profile);
	return sums_arguments_parse(call, arguments, profile);
}

struct error *view_arguments_parse(const struct invocation *call,
				   const struct experiment *experiment, struct profile *ret)
{
	TRY(profile_begin(ret, experiment, &call->targets));
	const struct operand *name = call->operands.items;
	if (name)
		TRY(error_at(choose_view(experiment, name->text, ret), name->offset));
	else
		TRY(error_at(choose_view(experiment, "stats", ret), 0));
	ret->display.has_summary = call_has(call, "summary");
	TRY(parse_rows(&call->options[(size_t)*OPTION_ROWS], &ret->display));
	TRY(parse_sort(&call->options[(size_t)*OPTION_SORT], &ret->display));
	const char *search = call->options[(size_t)*OPTION_SEARCH].text;
	ret->display.search = search ? xstrdup(search) : NULL;
	array_each(function, call->lists['f'].items, call->lists['f'].count)
		strings_add(&ret->query.functions, function->text);
	TRY(choose_span(call, ret));

	struct shape_arguments arguments = { .kind = find_kind(call, ret),
					     .has_metrics = call->lists['m'].count > 0 };
	TRY(parse_steps(&call->options[(size_t)*OPTION_STEPS], &arguments.steps));
	struct error *err = parse_by_shape(call, &arguments, ret);
	strings_clear(&arguments.modifiers);
	return err;
}

static void complete_from_catalog(struct experiment *experiment, catalog_function *list,
				  struct strings *ret)
{
	cleanup_listing struct listing names = { 0 };
	error_free(experiment_list(experiment, list, &names));
	array_each(name, names.items, names.count)
		strings_add(ret, name->text[0]);
}

void view_arguments_complete_value(struct shell *shell, char option, struct strings *ret)
{
	if (option == 'F')
		export_list_formats(ret);
	if (option == 'v')
		shapes_list_modifiers(EXPSH_RECORDS, ret);
	struct experiment *experiment = shell_focused(shell);
	if (!experiment)
		return;
	if (option == 'v') {
		array_each(collector, experiment->collectors, experiment->collector_count) {
			sums_arguments_list_keys(*collector, ret);
			shapes_list_modifiers((*collector)->kind, ret);
		}
	} else if (option == 'm') {
		array_each(collector, experiment->collectors, experiment->collector_count)
			figures_list(*collector, ret);
		complete_from_catalog(experiment, catalog_metrics, ret);
	} else if (option == 'f') {
		complete_from_catalog(experiment, catalog_functions, ret);
	}
}

struct error *view_arguments_parse_text(struct shell *shell, const char *arguments,
					struct words *words, struct invocation *ret)
{
	return view_arguments_parse_text_of(shell, "expView", arguments, words, ret);
}

struct error *view_arguments_parse_text_of(struct shell *shell, const char *command,
					   const char *arguments, struct words *words,
					   struct invocation *ret)
{
	cleanup_free char *line = xasprintf("%s %s", command, arguments);
	*ret = (struct invocation){ .shell = shell, .is_stored = true };
	struct syntax syntax = { .commands = shell->commands };
	struct error *err = words_split(line, &syntax, words);
	if (!err)
		err = parse_command(shell->commands, words, ret);
	if (err)
		err->column = 0;
	return err;
}
