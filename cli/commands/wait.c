// wait: until the application stops or ends, or the time is up.
#include "cli/actions/waiting.h"
#include "cli/experiment/runstate.h"

static struct error *run(struct invocation *call)
{
	const struct operand *operand = call->operands.items;
	int64_t duration;
	if (operand) {
		TRY(error_at(duration_parse(operand->text, SECOND, &duration), operand->offset));
		return await_stop(call, clock_now() + duration);
	}
	array_each(experiment, call->experiments, call->experiment_count)
		if (members_count(*experiment, MEMBER_ATTACHED) ||
		    members_count_hosts(*experiment, MEMBER_ATTACHED) ||
		    runstate_expects_processes(*experiment) || runstate_reason(*experiment))
			return await_stop(call, NEVER);
	return error_new("no process is attached, so there is nothing to wait for\n  Give a "
			 "duration to wait anyway.");
}

const struct command cmd_wait = {
	.name = "wait",
	.position = 100,
	.usage = "[-x ID | all] [DURATION]",
	.summary = "wait until the application stops or ends, or the time is up",
	.details = "It pauses nothing, and says why it returned: breakpoint, paused, exited, "
		   "timeout, lost, or interrupted after Ctrl-C. A Slurm job has exited when it has "
		   "left the queue.",
	.example = "wait 5s",
	.takes = TAKES_ANY_EXPERIMENT | TAKES_ALL,
	.most_operands = 1,
	.run = run,
};
