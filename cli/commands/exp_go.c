// expGo: run the application.
#include "cli/actions/attaching.h"
#include "cli/actions/waiting.h"
#include "cli/experiment/runstate.h"

static struct error *run(struct invocation *call)
{
	bool has_purpose = false;
	array_each(experiment, call->experiments, call->experiment_count)
		has_purpose |= members_count(*experiment, MEMBER_ATTACHED) ||
			       runstate_expects_processes(*experiment) ||
			       runstate_reason(*experiment);
	if (!has_purpose) {
		// An experiment that only measures hosts is always running.
		if (members_count_hosts(call->experiments[0], MEMBER_ATTACHED))
			return NULL;
		return require_attached(call->experiments[0]);
	}
	TRY(runstate_resume(call->experiments, call->experiment_count));
	if (!call->background && !shell_is_interactive(call->shell))
		return await_stop(call, NEVER);
	array_each(experiment, call->experiments, call->experiment_count) {
		const char *reason = runstate_reason(*experiment);
		if (!reason || (*experiment)->runstate.stop)
			continue;
		if (!strcmp(reason, "paused"))
			call_warn(call,
				  "another experiment holds the processes of experiment %u paused",
				  (*experiment)->id);
		else
			call_warn(call, "experiment %u has no process left to run",
				  (*experiment)->id);
	}
	return NULL;
}

const struct command cmd_exp_go = {
	.name = "expGo",
	.position = 80,
	.aliases = { "expCont", "run" },
	.usage = "[-x ID | all] [&]",
	.summary = "run the application",
	.details = "At a terminal the prompt returns at once. In a script it waits for the next "
		   "stop or the end, unless & follows. A process that several experiments share "
		   "runs when none holds it paused.",
	.example = "expGo &",
	.takes = TAKES_EXPERIMENT | TAKES_ALL | TAKES_BACKGROUND,
	.run = run,
};
