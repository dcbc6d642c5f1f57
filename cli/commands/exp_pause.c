// expPause: stop every thread on every host.
#include "cli/actions/attaching.h"
#include "cli/experiment/runstate.h"

static struct error *run(struct invocation *call)
{
	array_each(experiment, call->experiments, call->experiment_count) {
		if (!call->all)
			TRY(require_attached(*experiment));
		if (members_count(*experiment, MEMBER_ATTACHED))
			TRY(runstate_check_may_stop(*experiment, "expPause"));
	}
	array_each(experiment, call->experiments, call->experiment_count) {
		if (!members_count(*experiment, MEMBER_ATTACHED))
			continue;
		struct error *err = runstate_pause(*experiment);
		if (err)
			return call_failed_in(call, *experiment, err);
		cleanup_free char *attached = describe_attached(*experiment);
		call_say(call, "Experiment %u: %s, paused until expGo", (*experiment)->id,
			 attached);
	}
	return NULL;
}

const struct command cmd_exp_pause = {
	.name = "expPause",
	.position = 90,
	.usage = "[-x ID | all]",
	.summary = "stop every thread on every host",
	.details = "It returns when they have stopped. A thread that is stuck in the kernel is "
		   "named after five seconds. The pause ends by itself if expsh dies, and after "
		   "max_pause if that is set.",
	.example = "expPause",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.run = run,
};
