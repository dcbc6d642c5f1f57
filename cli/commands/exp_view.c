// expView: look at collected data.
#include <ctype.h>
#include <strings.h>

#include "cli/shell/shell.h"
#include "cli/views/profile.h"

enum {
	ROWS_FOR_PEOPLE = 20
};

static const char *const modifiers[] = { PROFILE_MODIFIERS, NULL };

static void view_names(const struct experiment *experiment, struct strings *ret)
{
	array_each(collector, experiment->collectors, experiment->collector_count) {
		strings_add(ret, (*collector)->name);
		array_each(view, (*collector)->views, (*collector)->view_count)
			strings_add_once(ret, view->name);
	}
}

static void complete(struct shell *shell, const char *prefix, struct strings *ret)
{
	(void)prefix;
	if (shell_focused(shell))
		view_names(shell_focused(shell), ret);
}

static bool find_view(const struct experiment *experiment, const char *name,
		      struct profile *profile)
{
	array_each(each, experiment->collectors, experiment->collector_count) {
		const struct collector *collector = profile->collector = *each;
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
static struct error *choose_view(const struct experiment *experiment, const char *typed,
				 struct profile *profile)
{
	if (!experiment->collector_count)
		return error_new("experiment %u has no collector, and so no data\n  Add one: "
				 "expAttach pcsamp.",
				 experiment->id);
	cleanup_free char *name = xstrdup(typed);
	size_t length = strlen(name);
	for (; !find_view(experiment, name, profile); name[--length] = '\0') {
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
	return NULL;
}

static struct error *choose_grouping(const struct invocation *call, struct profile *profile)
{
	if (call->modifiers.count > 1)
		return error_new("a view is by %s or by %s, not both", call->modifiers.items[0],
				 call->modifiers.items[1]);
	const char *name =
		call->modifiers.count ? call->modifiers.items[0] : profile->view->modifier;
	for (size_t i = 0; modifiers[i]; i++)
		if (!strcmp(modifiers[i], name))
			profile->grouping = i;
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

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	const struct operand *name = call->operands.items, *interval = &call->options['I'];
	cleanup_picks struct picks picks = { 0 };
	struct profile profile = { .picks = &picks };
	if (call->shell->prompt && !call->output_path && !call->shell->console.json)
		profile.limit = ROWS_FOR_PEOPLE;
	TRY(error_at(choose_view(experiment, name ? name->text : "stats", &profile),
		     name ? name->offset : 0));
	TRY(choose_grouping(call, &profile));
	if (interval->text)
		TRY(error_at(parse_span(interval->text, &profile.span), interval->offset));
	TRY(experiment_flush(experiment));
	TRY(targets_pick(experiment, &call->targets, false, &picks));
	return profile_make(experiment, &profile, &call->table);
}

const struct command cmd_exp_view = {
	.name = "expView",
	.usage = "[-x ID] [VIEW[N]] [-v GROUPING] [TARGETS] [-I [%|s|ms|us] a:b]",
	.summary = "show collected data",
	.details = "VIEW is a collector or one of its views; stats is the first collector's. N "
		   "limits the rows, "
		   "and 0 shows all; at the prompt the default is 20. GROUPING is functions, "
		   "statements, "
		   "linkedobjects, hosts, processes or threads. -I is time since the experiment's "
		   "first data, in ms "
		   "unless a unit is given. Views work at any time: running, paused, detached or "
		   "restored.",
	.example = "expView pcsamp10 -v statements -h host1 -I 2s:5s",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS,
	.options = "I",
	.modifiers = modifiers,
	.most_operands = 1,
	.complete = complete,
	.run = run,
};
