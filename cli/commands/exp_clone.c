// expClone: another experiment with the same definition.
#include "cli/actions/creating.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/join.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/transaction.h"

static bool is_shared(const struct member *member, bool is_any_attached)
{
	if (!member_is_application(member))
		return false;
	if (is_any_attached)
		return member->state == MEMBER_ATTACHED;
	return member->state != MEMBER_ENDED;
}

static struct error *launch_again(const struct experiment *source, struct experiment *clone)
{
	array_each(member, source->members.items, source->members.count) {
		if (!(*member)->program.count)
			continue;
		struct member *launched;
		TRY(join_launch(clone, (*member)->node->name, &(*member)->program, &launched));
		rules_clear(&launched->process.rules);
		launched->process.rules = rules_copy(&(*member)->process.rules);
	}
	return NULL;
}

// The clone shares the processes that may still run. If there are none, it launches the source's
// programs anew.
static struct error *copy_members(const struct experiment *source, struct experiment *clone)
{
	cleanup_members struct members shared = { 0 };
	bool is_any_attached = members_count(source, MEMBER_ATTACHED) > 0;
	array_each(member, source->members.items, source->members.count)
		if (is_shared(*member, is_any_attached))
			array_push(shared.items, shared.count, *member);
	TRY(join_again(clone, &shared));
	array_each(member, shared.items, shared.count) {
		struct member *twin = members_twin(clone, *member);
		if (!twin)
			continue;
		twin->process.rules = rules_copy(&(*member)->process.rules);
		twin->launched = (*member)->launched && is_any_attached;
	}
	if (!shared.count)
		TRY(launch_again(source, clone));
	if (clone->runstate.stop)
		return runstate_check_may_stop(clone, "pausing");
	return NULL;
}

static struct error *copy_hosts(const struct experiment *source, struct experiment *clone)
{
	cleanup_members struct members hosts = { 0 };
	array_each(node, source->nodes.items, source->nodes.count)
		if ((*node)->itself && (*node)->itself->process.rules.count)
			array_push(hosts.items, hosts.count, (*node)->itself);
	TRY(join_again(clone, &hosts));
	array_each(host, hosts.items, hosts.count) {
		const struct experiment_node *node =
			experiment_find_node(clone, (*host)->node->name);
		if (node && node->itself)
			node->itself->process.rules = rules_copy(&(*host)->process.rules);
	}
	return NULL;
}

static struct error *copy_breakpoint(const struct breakpoint *original, struct experiment *clone)
{
	if (original->watched)
		return error_new("a watchpoint is on the addresses that its variable had");
	struct breakpoint *copy =
		NEW(struct breakpoint, .location = xstrdup(original->location),
		    .signals = original->signals, .fatal_signals = original->fatal_signals);
	string_set(&copy->condition, original->condition);
	return breakpoints_set(clone, &original->targets, copy, &copy);
}

static struct error *copy(const struct experiment *source, struct experiment *clone)
{
	clone->hooking = source->hooking;
	array_each(collector, source->collectors, source->collector_count) {
		struct collector *copied = collector_copy(*collector);
		array_push(clone->collectors, clone->collector_count, copied);
		record_collector(clone->store, copied);
	}
	clone->disabled = source->disabled;
	if (source->runstate.stop || !strcmp(runstate_name(source), "exited"))
		runstate_begin_pause(clone, STOP_PAUSED);
	struct transaction *transaction;
	TRY(transaction_begin(clone, &transaction));
	struct error *failure = copy_members(source, clone);
	if (!failure)
		failure = copy_hosts(source, clone);
	TRY(transaction_finish(transaction, failure));
	array_each(each, source->breakpoints, source->breakpoint_count) {
		cleanup_error struct error *err = copy_breakpoint(*each, clone);
		if (err)
			strings_addf(&clone->fleet->warnings, "breakpoint #%u is not copied: %s",
				     (*each)->id, err->message);
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct experiment *clone;
	TRY(experiment_create(&call->shell->workspace, &call->experiment->settings, &clone));
	return creating_finish(call, clone, copy(call->experiment, clone));
}

const struct command cmd_exp_clone = {
	.name = "expClone",
	.position = 350,
	.usage = "[-x ID]",
	.summary = "start an experiment like another, without its data",
	.details = "The clone takes the focus. It has the same processes, collectors, parameters, "
		   "breakpoints and run state. Programs that have exited are launched again, and "
		   "held until expGo.",
	.example = "expClone -x 1",
	.takes = TAKES_EXPERIMENT,
	.run = run,
};
