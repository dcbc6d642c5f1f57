// expEnable: resume collection, and take back processes that are out of reach.
#include "cli/actions/attaching.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/join.h"
#include "cli/experiment/transaction.h"

static bool has_collectors(const struct member *member)
{
	return member->process.rules.count || member->detached_rules.count;
}

static bool collects(const struct experiment *experiment)
{
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->state == MEMBER_ATTACHED && (*member)->process.rules.count)
			return true;
	return false;
}

// Lost members are always taken back; released ones only if the whole application was let go.
static bool is_taken_back(const struct member *member, bool any_attached)
{
	// An agent that collects unattended still has its members.
	if (!member->node->host && streams_any_runs(member->node))
		return false;
	if (member->state == MEMBER_LOST)
		return true;
	if (member->state != MEMBER_RELEASED || any_attached)
		return false;
	return !process_is_host(&member->process) || has_collectors(member);
}

static struct error *enable(struct experiment *experiment)
{
	bool any_attached = members_count(experiment, MEMBER_ATTACHED);
	cleanup_members struct members away = { 0 };
	array_each(member, experiment->members.items, experiment->members.count)
		if (is_taken_back(*member, any_attached))
			array_push(away.items, away.count, *member);
	TRY(join_again(experiment, &away));
	bool has_other_purpose = experiment->unattended.record.key || jobs_are_open(experiment);
	if (away.count && !has_other_purpose && !members_count(experiment, MEMBER_ATTACHED) &&
	    !members_count_hosts(experiment, MEMBER_ATTACHED))
		return error_new(
			"none of experiment %u's processes still runs where it can be reached",
			experiment->id);
	collectors_put_back_detached(experiment);
	experiment->disabled = false;
	experiment_note(experiment, "enable", NULL, NULL);
	members_mark_changed(experiment);
	return NULL;
}

static struct error *fetch_and_enable(struct experiment *experiment)
{
	TRY(experiment_claim(experiment));
	if (experiment->unattended.record.key)
		TRY(unattended_catch_up(experiment));
	else
		TRY(jobs_resume(experiment));
	struct transaction *transaction;
	TRY(transaction_begin(experiment, &transaction));
	return transaction_finish(transaction, enable(experiment));
}

static void say_outcome(struct invocation *call, const struct experiment *experiment,
			size_t attached_before)
{
	size_t attached = members_count(experiment, MEMBER_ATTACHED);
	bool is_waiting = !attached && jobs_are_open(experiment);
	cleanup_free char *description = describe_attached(experiment);
	if (attached > attached_before || is_waiting)
		call_say(call, "Experiment %u: %s", experiment->id, description);
	if (collects(experiment) || runstate_expects_processes(experiment))
		return;
	if (!attached && experiment->unattended.record.key)
		call_say(call, "Experiment %u has fetched its data, and has no process left",
			 experiment->id);
	else
		call_warn(call,
			  "experiment %u has no collector on any process\n  expAttach puts one on.",
			  experiment->id);
}

static struct error *run(struct invocation *call)
{
	array_each(experiment, call->experiments, call->experiment_count) {
		size_t before = members_count(*experiment, MEMBER_ATTACHED);
		struct error *err = fetch_and_enable(*experiment);
		if (err)
			return call_failed_in(call, *experiment, err);
		say_outcome(call, *experiment, before);
	}
	return NULL;
}

const struct command cmd_exp_enable = {
	.name = "expEnable",
	.position = 50,
	.usage = "[-x ID | all]",
	.summary = "resume collection",
	.details = "On a restored or detached experiment, and for hosts that were lost, it first "
		   "attaches again to the processes that still run. Their threads keep their "
		   "numbers, and get the collectors that they had. What has been collected "
		   "unattended is fetched first.",
	.example = "expEnable",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.run = run,
};
