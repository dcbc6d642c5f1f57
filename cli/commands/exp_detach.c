// expDetach: collectors off threads, and processes out of the experiment.
#include "cli/actions/attaching.h"
#include "cli/experiment/breakpoints.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/transaction.h"
#include "cli/shell/complete.h"

static struct error *switch_off(struct invocation *call, struct experiment *experiment,
				const struct picks *picks)
{
	array_each(operand, call->operands.items, call->operands.count) {
		struct collector *collector = collectors_find(experiment, operand->text);
		if (collector)
			TRY(collectors_switch(experiment, collector, picks, false));
		else
			call_warn(call, "experiment %u has no %s", experiment->id, operand->text);
	}
	if (!call->operands.count)
		array_each(collector, experiment->collectors, experiment->collector_count)
			TRY(collectors_switch(experiment, *collector, picks, false));
	return NULL;
}

// Switches every collector off, and remembers for expEnable what was on.
static struct error *suspend_all(struct invocation *call, struct experiment *experiment,
				 const struct picks *picks)
{
	cleanup_free struct rules *before = xcalloc(picks->count, sizeof(*before));
	for (size_t i = 0; i < picks->count; i++) {
		const struct member *member = picks->items[i].member;
		bool is_detached = member->state != MEMBER_ATTACHED && !member->process.rules.count;
		before[i] =
			rules_copy(is_detached ? &member->detached_rules : &member->process.rules);
	}
	struct error *err = switch_off(call, experiment, picks);
	for (size_t i = 0; i < picks->count; i++) {
		rules_clear(&picks->items[i].member->detached_rules);
		picks->items[i].member->detached_rules = before[i];
	}
	return err;
}

// This must work whatever state the hosts and the disk are in, so nothing is undone.
static struct error *release(struct invocation *call, struct experiment *experiment,
			     const struct picks *picks)
{
	cleanup_members struct members members = { 0 };
	array_each(pick, picks->items, picks->count) {
		if (!selection_is_all(&pick->target->threads))
			return error_new(
				"-v release lets whole processes go, and takes no threads");
		array_push(members.items, members.count, pick->member);
	}
	size_t before = members_count(experiment, MEMBER_ATTACHED);
	if (call->operands.count)
		TRY(switch_off(call, experiment, picks));
	else
		TRY(suspend_all(call, experiment, picks));
	if (!call->targets.count) {
		while (experiment->breakpoint_count)
			breakpoints_remove(experiment, experiment->breakpoints[0]);
		array_each(collector, experiment->collectors, experiment->collector_count)
			(*collector)->covers_all = false;
	}
	struct error *err = members_release(experiment, &members, false);
	collectors_record(experiment);
	size_t released = before - MIN(before, members_count(experiment, MEMBER_ATTACHED));
	if (released == 1)
		call_say(call, "1 process of experiment %u runs on by itself", experiment->id);
	else if (members_count_processes(experiment))
		call_say(call, "%zu processes of experiment %u run on by themselves", released,
			 experiment->id);
	return err;
}

// Drops the hosts that were only picked along with some of their processes or threads.
static void drop_implied_hosts(struct picks *picks)
{
	for (size_t i = picks->count; i--;) {
		const struct pick *pick = &picks->items[i];
		bool names_part = target_names_processes(pick->target) ||
				  !selection_is_all(&pick->target->threads);
		if (names_part && process_is_host(&pick->member->process))
			array_remove(picks->items, picks->count, i);
	}
}

static void switch_off_in_jobs(const struct invocation *call, struct experiment *experiment)
{
	array_each(collector, experiment->collectors, experiment->collector_count) {
		bool is_meant = !call->operands.count;
		array_each(operand, call->operands.items, call->operands.count)
			is_meant |= collectors_find(experiment, operand->text) == *collector;
		if (is_meant)
			jobs_switch(experiment, *collector, &call->targets, false);
	}
}

static struct error *let_go(struct invocation *call, struct experiment *experiment)
{
	// The processes are let go even if the user has given up on the first two.
	cleanup_error struct error *err = unattended_catch_up(experiment);
	err = error_first(err, jobs_suspend(experiment, &call->targets));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick_with_hosts(experiment, &call->targets, &picks));
	if (!call->operands.count)
		drop_implied_hosts(&picks);
	if (experiment->storage.restored && !call->targets.count && !call->operands.count)
		return take_ptr(err);
	TRY(experiment_claim(experiment));
	TRY(release(call, experiment, &picks));
	if (err || call->targets.count)
		return take_ptr(err);
	return unattended_end(experiment);
}

static struct error *detach(struct invocation *call, struct experiment *experiment)
{
	if (call_has(call, "release") || (!call->targets.count && !call->operands.count))
		return let_go(call, experiment);
	if (!experiment->unattended.is_followed)
		TRY(unattended_catch_up(experiment));
	cleanup_picks struct picks picks = { 0 };
	TRY(targets_pick_with_hosts(experiment, &call->targets, &picks));
	if (!call->operands.count)
		drop_implied_hosts(&picks);
	struct transaction *transaction;
	TRY(transaction_begin(experiment, &transaction));
	switch_off_in_jobs(call, experiment);
	TRY(transaction_finish(transaction, switch_off(call, experiment, &picks)));
	return targets_warn_of_threads(experiment, &picks);
}

static struct error *run(struct invocation *call)
{
	TRY(attaching_check(call));
	struct error *err = NULL;
	array_each(experiment, call->experiments, call->experiment_count)
		err = error_first(err, detach(call, *experiment));
	return err;
}

const struct command cmd_exp_detach = {
	.name = "expDetach",
	.position = 30,
	.usage = "[-x ID | all] [-v release] [TARGETS] [COLLECTORS]",
	.summary = "take collectors off threads, or let the application go",
	.details = "With targets or collectors, it stops those collectors on those threads; the "
		   "processes still stop and go with the rest, unless -v release is given. With "
		   "neither, it stops everything, clears the breakpoints, and lets the application "
		   "run on by itself. Data is always kept, and expEnable attaches again with the "
		   "same collectors. It also fetches what has been collected unattended, and ends "
		   "that.",
	.example = "expDetach -h host2 -t 12:96 pcsamp",
	.takes = TAKES_EXPERIMENT | TAKES_ALL | TAKES_TARGETS | TAKES_LIST,
	.modifiers = (const char *const[]){ "release", NULL },
	.most_operands = ANY_NUMBER,
	.complete = complete_collectors,
	.run = run,
};
