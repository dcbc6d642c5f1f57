// expClone: another experiment with the same definition.
#include "cli/actions/shared.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/join.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/transaction.h"

static struct error *copy_members(const struct experiment *source, struct experiment *clone)
{
	// A program is launched anew once it has ended, and is otherwise shared like any process.
	cleanup_members struct members shared = { 0 };
	bool is_over = !members_count(source, MEMBER_ATTACHED);
	array_each(member, source->members, source->member_count)
		if (member_is_application(*member) &&
		    ((*member)->state == MEMBER_ATTACHED ||
		     (is_over && (*member)->state != MEMBER_ENDED)))
			array_push(shared.items, shared.count, *member);
	TRY(join_again(clone, &shared));
	array_each(member, shared.items, shared.count) {
		struct member *twin = members_twin(clone, *member);
		if (!twin)
			continue;
		twin->process.rules = rules_copy(&(*member)->process.rules);
		twin->launched = (*member)->launched && !is_over;
	}
	array_each(member, source->members, shared.count ? 0 : source->member_count) {
		if (!(*member)->program.count)
			continue;
		struct member *launched;
		TRY(join_launch(clone, (*member)->node->name, &(*member)->program, &launched));
		rules_clear(&launched->process.rules);
		launched->process.rules = rules_copy(&(*member)->process.rules);
	}
	return clone->stop ? runstate_check_may_stop(clone, "pausing") : NULL;
}

static struct error *copy_hosts(const struct experiment *source, struct experiment *clone)
{
	cleanup_members struct members hosts = { 0 };
	array_each(node, source->nodes, source->node_count)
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

static struct error *copy(const struct experiment *source, struct experiment *clone)
{
	array_each(collector, source->collectors, source->collector_count)
		record_collector(clone->store,
				 *array_push(clone->collectors, clone->collector_count,
					     collector_copy(*collector)));
	clone->disabled = source->disabled;
	if (source->stop || !strcmp(runstate_name(source), "exited"))
		runstate_begin_pause(clone, STOP_PAUSED);
	struct transaction *transaction;
	TRY(transaction_begin(clone, &transaction));
	TRY(transaction_finish(transaction,
			       copy_members(source, clone) ?: copy_hosts(source, clone)));
	array_each(each, source->breakpoints, source->breakpoint_count) {
		struct breakpoint *set;
		cleanup_error struct error *err = breakpoints_set(
			clone, &(*each)->targets, (*each)->location, (*each)->condition, &set);
		if (err)
			strings_addf(&clone->fleet->warnings, "breakpoint #%u is not copied: %s",
				     (*each)->id, err->message);
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct experiment *clone;
	TRY(experiment_create(&call->shell->fleet, &call->experiment->settings, &clone));
	return creating_finish(call, clone, copy(call->experiment, clone));
}

const struct command cmd_exp_clone = {
	.name = "expClone",
	.usage = "[-x ID]",
	.summary = "start an experiment like another, without its data",
	.details = "The clone takes the focus. It has the same processes, collectors, parameters, "
		   "breakpoints "
		   "and run state. Programs that have exited are launched again, and held until "
		   "expGo.",
	.example = "expClone -x 1",
	.takes = TAKES_EXPERIMENT,
	.run = run,
};
