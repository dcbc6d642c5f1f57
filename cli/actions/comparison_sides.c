// From the arguments of expCompare to the sides of a comparison.
#include "cli/actions/comparison_sides.h"

#include <string.h>
#include <sys/param.h>

#include "cli/actions/show_view.h"
#include "cli/experiment/collectors.h"
#include "cli/fleet/hostlist.h"
#include "cli/shell/parse.h"
#include "cli/shell/shell.h"

#define AXES "xhptrI"
#define OTHER_PROCESS " host pid rank tid "

static struct error *add(const struct invocation *arguments, const struct experiment *experiment,
			 struct comparison *comparison, const char *kind, const char *item)
{
	if (comparison->count == COMPARE_MOST_SIDES)
		return error_new("more than the limit of %d sides\n  -m loadbalance and "
				 "cViewCluster take any number.",
				 COMPARE_MOST_SIDES);
	struct profile *profile = &compare_add_side(comparison, "%s%s", kind, item)->profile;
	profile->is_brief = show_view_is_brief(arguments);
	return view_arguments_parse(arguments, experiment, profile);
}

static struct error *by_experiment(const struct invocation *call, const struct strings *items,
				   struct comparison *ret)
{
	ret->apart = " pid tid ";
	struct invocation arguments = *call;
	struct operand name = { 0 };
	array_each(item, items->items, items->count) {
		uint32_t id = 0;
		id_parse(*item, &id);
		const struct experiment *experiment = experiment_find(&call->shell->workspace, id);
		if (!experiment)
			return error_new("there is no experiment %s\n  list -v exp shows those "
					 "that are open.",
					 *item);
		TRY(add(&arguments, experiment, ret, "exp ", *item));

		// With no view named, all show the collector that the baseline does, if they have
		// it.
		name.text = ret->sides->profile.query.collector->name;
		bool has_next = item + 1 < items->items + items->count && id_parse(item[1], &id) &&
				(experiment = experiment_find(&call->shell->workspace, id));
		arguments.operands =
			has_next && !call->operands.count && collectors_find(experiment, name.text)
				? (struct operands){ &name, 1 }
				: call->operands;
	}
	return NULL;
}

static struct error *by_span(const struct invocation *call, struct comparison *ret)
{
	ret->apart = "";
	struct invocation arguments = *call;
	array_each(span, call->lists['I'].items, call->lists['I'].count) {
		arguments.lists['I'] = (struct operands){ span, 1 };
		TRY(add(&arguments, call->experiment, ret, "", span->text));
	}
	return NULL;
}

static struct error *by_thread(const struct invocation *call, const struct strings *items,
			       struct comparison *ret)
{
	ret->apart = " thread tid ";
	struct invocation arguments = *call;
	array_each(item, items->items, items->count) {
		cleanup_targets struct targets targets = arguments.targets =
			targets_copy(&call->targets);
		array_each(target, targets.items, targets.count) {
			selection_clear(&target->threads);
			TRY(parse_target_item(target, 't', *item));
		}
		TRY(add(&arguments, call->experiment, ret, "thread ", *item));
	}
	return NULL;
}

static struct error *by_target(const struct invocation *call, struct comparison *ret)
{
	ret->apart = OTHER_PROCESS;
	struct invocation arguments = *call;
	array_each(target, call->targets.items, call->targets.count) {
		arguments.targets = (struct targets){ target, 1 };
		cleanup_free char *hosts = hostlist_format(&target->hosts),
				  *threads = selection_format(&target->threads),
				  *pids = target_pids(target),
				  *names = strings_join(&target->names, ","),
				  *ranks = idset_format(&target->ranks);
		cleanup_free char *label =
			xasprintf("%s%s%s%s%s%s%s%s%s", hosts, *pids ? " pid " : "", pids,
				  *names ? " " : "", names, *ranks ? " rank " : "", ranks,
				  selection_is_all(&target->threads) ? "" : ": ",
				  selection_is_all(&target->threads) ? "" : threads);
		TRY(add(&arguments, call->experiment, ret, "", label + strspn(label, ": ")));
	}
	return NULL;
}

static struct error *by_process(const struct invocation *call, char axis,
				const struct strings *items, struct comparison *ret)
{
	ret->apart = OTHER_PROCESS;
	array_each(item, items->items, items->count) {
		const char *kind = axis == 'h' ? "" : axis == 'p' ? "pid " : "rank ";
		TRY(add(call, call->experiment, ret, kind, *item));
		struct profile *profile = &ret->sides[ret->count - 1].profile;
		cleanup_idset struct idset ids = { 0 };
		TRY(axis == 'h' ? NULL : idset_parse(&ids, *item));
		for (size_t i = profile->query.choice_count; i--;) {
			const struct choice *choice = &profile->choices[i];
			if (axis == 'h' ? strcmp(choice->host, *item) != 0
					: !idset_contains(&ids, axis == 'p' ? choice->process.pid
									    : choice->process.rank))
				profile_drop_choice(profile, i);
		}
		if (!profile->query.choice_count)
			return error_new("no chosen process is of %s%s", kind, *item);
	}
	return NULL;
}

static void list_typed(const struct invocation *call, char axis, struct strings *ret)
{
	array_each(target, call->targets.items, axis == 'h' ? call->targets.count : 0)
		array_each(host, target->hosts.items, target->hosts.count)
			strings_add(ret, *host);
	hostlist_drop_repeats(ret);
	array_each(item, call->lists[(size_t)axis].items,
		   axis == 'h' ? 0 : call->lists[(size_t)axis].count)
		strings_add(ret, item->text);
}

// One range, a * or nothing at all stands for each that there is.
static struct error *spell_out(const struct invocation *call, char axis, struct strings *items)
{
	cleanup_idset struct idset ids = { 0 };
	cleanup_error struct error *no_range =
		items->count ? idset_parse(&ids, items->items[0]) : NULL;
	if (items->count > 1 || no_range || axis == 'I' || (axis == 'x' && items->count))
		return NULL;
	strings_clear(items);
	const struct workspace *workspace = &call->shell->workspace;
	array_each(experiment, workspace->experiments,
		   axis == 'x' ? workspace->experiment_count : 0)
		strings_addf(items, "%u", (*experiment)->id);
	for (uint32_t i = 0; axis == 't' && ids.count &&
			     i <= MIN(ids.ranges->last - ids.ranges->first, COMPARE_MOST_SIDES);
	     i++)
		strings_addf(items, "%u", ids.ranges->first + i);

	cleanup_picks struct picks picks = { 0 };
	if (strchr("hpr", axis))
		TRY(targets_pick(call->experiment, &call->targets, false, &picks));
	array_each(pick, picks.items, picks.count) {
		const struct process *process = &pick->member->process;
		if (axis == 'h')
			strings_add(items, pick->member->node->name);
		else if (axis == 'p' || process->rank >= 0)
			strings_addf(items, "%d", axis == 'p' ? process->pid : process->rank);
	}
	hostlist_drop_repeats(items);
	return NULL;
}

// *ret is 0 where each target is a side.
static struct error *choose_axis(const struct invocation *call, char *ret)
{
	const struct operand *typed = &call->options[(size_t)*OPTION_BY];
	if (typed->text) {
		const char *word = typed->text + (*typed->text == '-');
		*ret = (char)(*word == 'i' || !strcasecmp(word, "time") ? 'I'
			      : *word == 'e'				? 'x'
									: *word);
		return *ret && strchr(AXES, *ret)
			       ? NULL
			       : error_at(error_new("--by takes x, h, p, t, r or I"),
					  typed->offset);
	}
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
	if (!lists.size && !(*ret = range))
		return error_new("expCompare needs a list after one of -x, -h, -p, -t, -r or -I\n  "
				 "For example: expCompare -h host1,host2 or expCompare -x 1,2");
	return NULL;
}

struct error *sides_parse(const struct invocation *call, struct comparison *ret)
{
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
	return axis == 'x'   ? by_experiment(call, &items, ret)
	       : axis == 'I' ? by_span(call, ret)
	       : axis == 't' ? by_thread(call, &items, ret)
			     : by_process(call, axis, &items, ret);
}
