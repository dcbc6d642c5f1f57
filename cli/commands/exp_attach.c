// expAttach: collectors onto threads, and processes into the experiment.
#include "cli/actions/attaching.h"
#include "cli/actions/sudo_param.h"
#include "cli/shell/complete.h"

static struct error *attach(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	TRY(attaching_check(call));
	size_t before = members_count(experiment, MEMBER_ATTACHED);
	TRY(attaching_apply(call, experiment));
	cleanup_free char *attached = describe_attached(experiment);
	if (members_count(experiment, MEMBER_ATTACHED) > before)
		call_say(call, "Experiment %u: %s, %s", experiment->id, attached,
			 experiment->runstate.stop ? "paused until expGo" : "running");
	return NULL;
}

static struct error *run(struct invocation *call)
{
	if (!call->targets.count && !call->operands.count && !call->params.count)
		return error_new("expAttach needs targets or collectors\n  Usage: expAttach %s",
				 call->command->usage);
	return sudo_param_around(call, attach);
}

const struct command cmd_exp_attach = {
	.name = "expAttach",
	.position = 20,
	.usage = "[-x ID] [TARGETS] [-f \"PROGRAM ARGS\"] [COLLECTORS] [name=value...]",
	.summary = "put collectors on threads, or add processes",
	.details = "With no targets, all threads are meant. A selection of threads is a rule: "
		   "those born later are covered if they match, and the last matching rule wins. A "
		   "new process takes the experiment's run state, and the collectors that cover "
		   "all of it. pcsamp@NAME is a second instance of a collector. A host that is "
		   "down is a warning; after any other failure, nothing is changed.",
	.example = "expAttach -h host2 -t 12:96 pcsamp sampling_rate=500",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_PROGRAM | TAKES_PARAMS | TAKES_LIST,
	.most_operands = ANY_NUMBER,
	.complete = complete_collectors,
	.run = run,
};
