// The arguments of a view.
#include "cli/commands/viewing.h"

#include <ctype.h>
#include <strings.h>

#include "base/aggregate.h"
#include "cli/shell/shell.h"

enum {
	ROWS_FOR_PEOPLE = 20,
	STEPS_FOR_PROGRAMS = 10000
};

const char *const viewing_modifiers[] = { "functions", "statements", "linkedobjects",
					  "files",     "hosts",	     "processes",
					  "ranks",     "threads",    "time",
					  "trace",     NULL };

static const struct level {
	const char *modifier;
	enum code_level code;
	enum who_level who;
} levels[] = {
	{ "functions", .code = CODE_FUNCTION },
	{ "statements", .code = CODE_STATEMENT },
	{ "linkedobjects", .code = CODE_OBJECT },
	{ "files", .code = CODE_FILE },
	{ "hosts", .who = WHO_HOST },
	{ "processes", .who = WHO_PROCESS },
	{ "ranks", .who = WHO_RANK },
	{ "threads", .who = WHO_THREAD },
};

static void view_names(const struct experiment *experiment, struct strings *ret)
{
	array_each(collector, experiment->collectors, experiment->collector_count) {
		strings_add(ret, (*collector)->name);
		array_each(view, (*collector)->views, (*collector)->view_count)
			strings_add_once(ret, view->name);
	}
}

void viewing_complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	if (shell_focused(shell))
		view_names(shell_focused(shell), ret);
}

void viewing_list_keys(const struct collector *collector, struct strings *ret)
{
	array_each(field, collector->fields, collector->field_count)
		if (aggregate_is_key(field->aggregate))
			strings_add_once(ret, field->name);
}

static bool find_view(const char *name, struct profile *profile)
{
	array_each(each, profile->experiment->collectors, profile->experiment->collector_count) {
		const struct collector *collector = profile->query.collector = *each;
		profile->view = collector->views;
		if (!strcasecmp(name, collector->name) || !strcasecmp(name, "stats"))
			return true;
		array_each(view, collector->views, collector->view_count)
			if (!strcasecmp(name, (profile->view = view)->name))
				return true;
	}
	return false;
}

// An exact name wins over a shorter one with a number of rows after it.
static struct error *choose_view(const char *typed, struct profile *profile)
{
	const struct experiment *experiment = profile->experiment;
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
	if (typed[length])
		profile->limit = strtoull(typed + length, NULL, 10);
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
		grouping->code = level->code ?: grouping->code;
		grouping->who = MAX(grouping->who, level->who);
		return NULL;
	}
	cleanup_strings struct strings known = { 0 };
	viewing_list_keys(query->collector, &known);
	for (size_t i = 0; viewing_modifiers[i]; i++)
		strings_add(&known, viewing_modifiers[i]);
	if (strings_contain(&known, word))
		return NULL;
	cleanup_free char *hint = strings_suggest(&known, word), *all = strings_join(&known, ", ");
	return error_new("%s has no -v %s%s\n  There are: %s.", query->collector->name, word, hint,
			 all);
}

static struct error *choose_grouping(const struct invocation *call, struct profile *profile)
{
	array_each(word, call->modifiers.items, call->modifiers.count)
		TRY(apply_modifier(*word, profile));
	array_each(word, call->own_modifiers.items, call->own_modifiers.count)
		TRY(error_at(apply_modifier(word->text, profile), word->offset));
	const struct grouping *grouping = &profile->query.grouping;
	bool is_trace = call_has(call, "trace");
	bool is_given =
		grouping->code || grouping->who || grouping->fields || grouping->steps || is_trace;
	cleanup_free char *defaults = xstrdup(is_given			 ? ""
					      : *profile->view->modifier ? profile->view->modifier
									 : "functions");
	for (char *rest = defaults, *word; (word = strsep(&rest, ",")) && *word;) {
		is_trace |= !strcmp(word, "trace");
		TRY(apply_modifier(word, profile));
	}
	if (is_trace)
		group_as_trace(&profile->query);
	return NULL;
}

static struct error *parse_bound(char *text, int64_t unit, struct span *span, int64_t *ret)
{
	if (ends_with(text, "%")) {
		text[strlen(text) - 1] = '\0';
		span->is_share = true;
	}
	return *text ? duration_parse(text, span->is_share ? SECOND / 100 : unit, ret) : NULL;
}

// "[%|s|ms|us] a:b", where either end may be left out.
static struct error *parse_span(const char *text, struct span *span)
{
	*span = (struct span){ .given = true, .is_share = strchr(text, '%'), .to = NEVER };
	int64_t unit = MILLISECOND;
	size_t prefix = strspn(text, "%smun");
	cleanup_free char *one = xasprintf("1%.*s", (int)prefix, text);
	if (prefix && !span->is_share)
		TRY(duration_parse(one, 0, &unit));
	cleanup_free char *from = xstrdup(text + prefix + strspn(text + prefix, " "));
	char *to = strchr(from, ':');
	if (!to)
		return error_new("a span of time looks like 2s:5s, or %% 50:100");
	*to++ = '\0';
	TRY(parse_bound(from, unit, span, &span->from));
	TRY(parse_bound(to, unit, span, &span->to));
	return span->from < span->to ? NULL : error_new("the span ends before it begins");
}

struct error *viewing_parse(const struct invocation *call, struct experiment *experiment,
			    struct profile *ret)
{
	const struct operand *name = call->operands.items, *interval = &call->options['I'];
	ret->experiment = experiment;
	if (shell_is_interactive(call->shell) && !call->output_path && !call->shell->console.json)
		ret->limit = ROWS_FOR_PEOPLE;
	TRY(error_at(choose_view(name ? name->text : "stats", ret), name ? name->offset : 0));
	TRY(choose_grouping(call, ret));
	if (interval->text)
		TRY(error_at(parse_span(interval->text, &ret->query.span), interval->offset));
	TRY(experiment_flush(experiment));
	return profile_choose(ret, &call->targets);
}
