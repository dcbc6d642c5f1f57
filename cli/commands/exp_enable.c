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
	if (away.count && !members_count(experiment, MEMBER_ATTACHED) &&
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

static struct error *run(struct invocation *call)
{
	array_each(experiment, call->experiments, call->experiment_count) {
		size_t before = members_count(*experiment, MEMBER_ATTACHED);
		struct transaction *transaction;
		struct error *err = transaction_begin(*experiment, &transaction);
		if (!err)
			err = transaction_finish(transaction, enable(*experiment));
		if (err)
			return call_failed_in(call, *experiment, err);
		if (!collects(*experiment))
			call_warn(call,
				  "experiment %u has no collector on any process\n  expAttach puts "
				  "one on.",
				  (*experiment)->id);
		cleanup_free char *attached = describe_attached(*experiment);
		if (members_count(*experiment, MEMBER_ATTACHED) > before)
			call_say(call, "Experiment %u: %s", (*experiment)->id, attached);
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
		   "numbers, and get the collectors that they had.",
	.example = "expEnable",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.run = run,
};
