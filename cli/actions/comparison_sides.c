// From the arguments of expCompare to the sides of a comparison.
#include "cli/actions/comparison_sides.h"

#include <string.h>
#include <sys/param.h>

#include "cli/actions/show_view.h"
#include "cli/experiment/collectors.h"
#include "cli/fleet/hostlist.h"
#include "cli/shell/parse.h"
#include "cli/shell/shell.h"
#include "cli/views/shape.h"

// An axis is the option along which the sides differ.
#define AXES "xhptrI"
// The keys in which the rows of different processes differ anyway.
#define OTHER_PROCESS " host pid rank tid "

static struct error *add_side(const struct invocation *arguments,
			      const struct experiment *experiment, struct comparison *comparison,
			      const char *kind, const char *item)
{
	if (comparison->count == COMPARE_MOST_SIDES)
		return error_new("more than the limit of %d sides\n  expView -m loadbalance "
				 "and cViewCluster take any number.",
				 COMPARE_MOST_SIDES);
	struct profile *profile = &compare_add_side(comparison, "%s%s", kind, item)->profile;
	profile->display.is_brief = show_view_is_brief(arguments);
	profile->display.is_for_page = comparison->is_for_page;
	return view_arguments_parse(arguments, experiment, profile);
}

struct run sides_describe_run(const struct experiment *experiment)
{
	cleanup_idset struct idset ranks = { 0 };
	struct run run = { .has_ended = true };
	size_t processes = 0;
	array_each(member, experiment->members.items, experiment->members.count) {
		const struct process *process = &(*member)->process;
		if (process_is_host(process))
			continue;
		processes++;
		run.has_ended &= process->ended;
		if (process->rank >= 0 && !idset_contains(&ranks, process->rank)) {
			idset_add(&ranks, process->rank, process->rank);
			run.ranks++;
		}
	}
	if (processes == 1)
		run.ranks = 1;
	return run;
}

static struct error *by_experiment(const struct invocation *call, const struct strings *items,
				   struct comparison *ret)
{
	ret->ignored_keys = " pid tid ";
	array_each(item, items->items, items->count) {
		uint32_t id = 0;
		id_parse(*item, &id);
		const struct experiment *experiment = experiment_find(&call->shell->workspace, id);
		if (!experiment)
			return error_new("there is no experiment %s\n  list -v exp shows those "
					 "that are open.",
					 *item);

		// If no view is named, a side shows the baseline's collector, provided that it has
		// one of that name.
		struct invocation arguments = *call;
		struct operand name = { 0 };
		if (ret->count && !call->operands.count) {
			name.text = ret->sides->profile.query.collector->name;
			if (collectors_find(experiment, name.text))
				arguments.operands = (struct operands){ &name, 1 };
		}
		TRY(add_side(&arguments, experiment, ret, "exp ", *item));
		ret->sides[ret->count - 1].run = sides_describe_run(experiment);
	}
	return NULL;
}

static struct error *by_span(const struct invocation *call, struct comparison *ret)
{
	ret->ignored_keys = "";
	struct invocation arguments = *call;
	array_each(span, call->lists['I'].items, call->lists['I'].count) {
		arguments.lists['I'] = (struct operands){ span, 1 };
		TRY(add_side(&arguments, call->experiment, ret, "", span->text));
	}
	return NULL;
}

static struct error *by_thread(const struct invocation *call, const struct strings *items,
			       struct comparison *ret)
{
	ret->ignored_keys = " thread tid ";
	struct invocation arguments = *call;
	array_each(item, items->items, items->count) {
		cleanup_targets struct targets targets = targets_copy(&call->targets);
		arguments.targets = targets;
		array_each(target, targets.items, targets.count) {
			selection_clear(&target->threads);
			TRY(parse_target_item(target, 't', *item));
		}
		TRY(add_side(&arguments, call->experiment, ret, "thread ", *item));
	}
	return NULL;
}

static const char *rank_prefix(const char *ranks)
{
	return strpbrk(ranks, ":,*") ? "ranks " : "rank ";
}

// Returns a label such as "host1 pid 412: 0:3".
static char *label_target(const struct target *target)
{
	cleanup_free char *hosts = hostlist_format(&target->hosts);
	cleanup_free char *pids = target_pids(target);
	cleanup_free char *names = strings_join(&target->names, ",");
	cleanup_free char *ranks = idset_format(&target->ranks);
	cleanup_free char *threads = selection_format(&target->threads);
	cleanup_buffer struct buffer label = { 0 };
	buffer_printf(&label, "%s", hosts);
	if (*pids)
		buffer_printf(&label, " pid %s", pids);
	if (*names)
		buffer_printf(&label, " %s", names);
	if (*ranks)
		buffer_printf(&label, " %s%s", rank_prefix(ranks), ranks);
	if (!selection_is_all(&target->threads))
		buffer_printf(&label, ": %s", threads);
	const char *text = buffer_text(&label);
	return xstrdup(text + strspn(text, ": "));
}

static struct error *by_target(const struct invocation *call, struct comparison *ret)
{
	ret->ignored_keys = OTHER_PROCESS;
	struct invocation arguments = *call;
	array_each(target, call->targets.items, call->targets.count) {
		arguments.targets = (struct targets){ target, 1 };
		cleanup_free char *label = label_target(target);
		TRY(add_side(&arguments, call->experiment, ret, "", label));
	}
	return NULL;
}

// Takes the processes out of the profile that are not of this host, pid or rank.
static struct error *narrow_to(struct profile *profile, char axis, const char *item)
{
	cleanup_idset struct idset ids = { 0 };
	if (axis != 'h')
		TRY(idset_parse(&ids, item));
	for (size_t i = profile->query.choice_count; i--;) {
		const struct choice *choice = &profile->scope.choices[i];
		bool belongs;
		if (axis == 'h')
			belongs = !strcmp(choice->host, item);
		else if (axis == 'p')
			belongs = idset_contains(&ids, choice->process.pid);
		else
			belongs = idset_contains(&ids, choice->process.rank);
		if (!belongs)
			profile_drop_choice(profile, i);
	}
	return NULL;
}

static struct error *by_process(const struct invocation *call, char axis,
				const struct strings *items, struct comparison *ret)
{
	ret->ignored_keys = OTHER_PROCESS;
	array_each(item, items->items, items->count) {
		const char *kind = "";
		if (axis == 'p')
			kind = "pid ";
		else if (axis == 'r')
			kind = rank_prefix(*item);
		TRY(add_side(call, call->experiment, ret, kind, *item));
		struct profile *profile = &ret->sides[ret->count - 1].profile;
		TRY(narrow_to(profile, axis, *item));
		if (!profile->query.choice_count)
			return error_new("no chosen process is of %s%s", kind, *item);
	}
	return NULL;
}

// Lists the items that were typed after the axis's option.
static void list_typed(const struct invocation *call, char axis, struct strings *ret)
{
	if (axis != 'h') {
		const struct operands *typed = &call->lists[(size_t)axis];
		array_each(item, typed->items, typed->count)
			strings_add(ret, item->text);
		return;
	}
	array_each(target, call->targets.items, call->targets.count)
		array_each(host, target->hosts.items, target->hosts.count)
			strings_add(ret, *host);
	hostlist_drop_repeats(ret);
}

// Lists the hosts, pids or ranks of the chosen processes.
static struct error *list_chosen(const struct invocation *call, char axis, struct strings *ret)
{
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick(call->experiment, &call->targets, false, &picks));
	array_each(pick, picks.items, picks.count) {
		const struct process *process = &pick->member->process;
		if (axis == 'h')
			strings_add(ret, pick->member->node->name);
		else if (axis == 'p')
			strings_addf(ret, "%d", process->pid);
		else if (process->rank >= 0)
			strings_addf(ret, "%d", process->rank);
	}
	hostlist_drop_repeats(ret);
	return NULL;
}

// Replaces a single range, a * or an empty list by an item for each side that it stands for.
static struct error *spell_out(const struct invocation *call, char axis, struct strings *items)
{
	cleanup_idset struct idset ids = { 0 };
	cleanup_error struct error *no_range =
		items->count ? idset_parse(&ids, items->items[0]) : NULL;
	if (items->count > 1 || no_range || axis == 'I' || (axis == 'x' && items->count))
		return NULL;
	strings_clear(items);
	if (axis == 'x') {
		const struct workspace *workspace = &call->shell->workspace;
		array_each(experiment, workspace->experiments, workspace->experiment_count)
			strings_addf(items, "%u", (*experiment)->id);
	} else if (axis != 't') {
		return list_chosen(call, axis, items);
	} else if (ids.count) {
		// One side beyond the limit is enough for add_side to refuse the range.
		uint32_t more = MIN(ids.ranges->last - ids.ranges->first, COMPARE_MOST_SIDES);
		for (uint32_t i = 0; i <= more; i++)
			strings_addf(items, "%u", ids.ranges->first + i);
	}
	return NULL;
}

// Reads --by, whose value is an option's letter, or a word such as hosts, experiments or time.
static struct error *parse_axis(const struct operand *typed, char *ret)
{
	const char *word = *typed->text == '-' ? typed->text + 1 : typed->text;
	if (*word == 'i' || !strcasecmp(word, "time"))
		*ret = 'I';
	else if (*word == 'e')
		*ret = 'x';
	else
		*ret = *word;
	if (!*ret || !strchr(AXES, *ret))
		return error_at(error_new("--by takes x, h, p, t, r or I"), typed->offset);
	return NULL;
}

// Without --by, the axis is the one option that has a list, or else one that has a range. *ret is 0
// if each target is a side.
static struct error *choose_axis(const struct invocation *call, char *ret)
{
	const struct operand *typed = &call->options[(size_t)*OPTION_BY];
	if (typed->text)
		return parse_axis(typed, ret);
	cleanup_buffer struct buffer lists = { 0 };
	char range = 0;
	for (const char *axis = AXES; *axis; axis++) {
		cleanup_strings struct strings items = { 0 };
		list_typed(call, *axis, &items);
		bool is_of_targets = strchr("hptr", *axis) && call->targets.count > 1;
		if (is_of_targets ? *axis == 'h' : items.count > 1) {
			buffer_join(&lists, " and ", (char[]){ '-', *axis, 0 });
			*ret = (char)(is_of_targets ? 0 : *axis);
		} else if (items.count && *axis != 'I' &&
			   strpbrk(items.items[0], *axis == 'h' ? "*" : ":*")) {
			range = *axis;
		}
	}
	if (lists.size > 2)
		return error_new(
			"%s are all lists\n  Name the one to compare along, as in --by %c.",
			buffer_text(&lists), buffer_text(&lists)[1]);
	if (lists.size)
		return NULL;
	*ret = range;
	if (!range)
		return error_new("expCompare needs a list after one of -x, -h, -p, -t, -r or -I\n  "
				 "For example: expCompare -h host1,host2 or expCompare -x 1,2");
	return NULL;
}

// Fails for a view of readings, whose sides cannot be processes, ranks or threads.
static struct error *check_has_threads(const struct invocation *call)
{
	cleanup_profile struct profile profile = { 0 };
	TRY(view_arguments_parse(call, call->experiment, &profile));
	if (profile.shape->input != SHAPE_OF_READINGS)
		return NULL;
	return error_new("readings and lines belong to a host, and not to a process or thread\n  "
			 "Compare them along -h, -I or -x.");
}

// Adds the side that --baseline selects. It shows the same view as the call.
static struct error *add_baseline(const struct invocation *call, const char *selection,
				  struct comparison *ret)
{
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation own = { 0 };
	TRY(view_arguments_parse_text(call->shell, selection, &words, &own));
	bool names_view = own.operands.count || own.lists['v'].count || own.lists['m'].count ||
			  own.lists['f'].count;
	if (names_view || own.lists['I'].count > 1)
		return error_new("it takes only -x, targets, one span after -I, and where");
	const struct experiment *experiment = call->experiment;
	if (own.experiment_id)
		experiment = experiment_find(&call->shell->workspace, own.experiment_id);
	if (!experiment)
		return error_new("experiment %u is not open", own.experiment_id);
	struct invocation arguments = *call;
	arguments.targets = own.targets;
	arguments.lists['I'] = own.lists['I'];
	arguments.rest = own.rest;
	return add_side(&arguments, experiment, ret, "", "baseline");
}

static struct error *by_baseline(const struct invocation *call, const struct operand *typed,
				 struct comparison *ret)
{
	if (call->options[(size_t)*OPTION_BY].text || call->lists['x'].count > 1 ||
	    call->lists['I'].count > 1)
		return error_new("with --baseline, the other side is one experiment and one span, "
				 "and there is no --by");
	ret->ignored_keys = OTHER_PROCESS;
	struct error *err = add_baseline(call, typed->text, ret);
	if (err) {
		err->column = 0;
		return error_wrap(err, "the baseline");
	}
	return add_side(call, call->experiment, ret, "", "selection");
}

struct error *sides_parse(const struct invocation *call, struct comparison *ret)
{
	const struct operand *baseline = &call->options[(size_t)*OPTION_BASELINE];
	if (baseline->text)
		return by_baseline(call, baseline, ret);
	char axis = 0;
	TRY(choose_axis(call, &axis));
	if (axis != 'x' && call->lists['x'].count > 1)
		return error_new(
			"several experiments can only be the sides\n  Name one, or use --by x.");
	if (axis != 'I' && call->lists['I'].count > 1)
		return error_new(
			"several spans of time can only be the sides\n  Name one, or use --by I.");
	if (!axis)
		return by_target(call, ret);

	cleanup_strings struct strings items = { 0 };
	list_typed(call, axis, &items);
	TRY(spell_out(call, axis, &items));
	if (items.count < 2)
		return error_new(
			"a comparison needs two sides or more\n  List them after -%c, with commas.",
			axis);
	if (strchr("ptr", axis))
		TRY(check_has_threads(call));
	switch (axis) {
	case 'x':
		return by_experiment(call, &items, ret);
	case 'I':
		return by_span(call, ret);
	case 't':
		return by_thread(call, &items, ret);
	default:
		return by_process(call, axis, &items, ret);
	}
}
