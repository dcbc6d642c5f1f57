// expCreate: a new experiment.
#include "cli/actions/attaching.h"
#include "cli/actions/creating.h"
#include "cli/actions/sudo_param.h"
#include "cli/experiment/runstate.h"
#include "cli/shell/complete.h"

static struct error *create(struct invocation *call)
{
	struct workspace *workspace = &call->shell->workspace;
	struct settings settings = { .nostop = call_has(call, "nostop"),
				     .nopatch = call_has(call, "nopatch") };
	TRY(attaching_check(call));
	struct experiment *experiment;
	TRY(experiment_create(workspace, &settings, &experiment));
	struct error *err =
		call->file ? experiment_save(experiment, call->file, false, true) : NULL;
	if (err)
		return creating_finish(call, experiment, err);
	if (!call_has(call, "running") && !settings.nostop)
		runstate_begin_pause(experiment, STOP_PAUSED);
	return creating_finish(call, experiment, attaching_apply(call, experiment));
}

static struct error *run(struct invocation *call)
{
	return sudo_param_around(call, create);
}

const struct command cmd_exp_create = {
	.name = "expCreate",
	.position = 10,
	.usage = "[-v running|nostop|nopatch] [TARGETS] [-f \"PROGRAM ARGS\"] [COLLECTORS] "
		 "[name=value...]",
	.summary = "start an experiment, and focus it",
	.details = "Its processes are paused until expGo, unless -v running is given. A program "
		   "launched with -f is held before its first instruction, and what it forks joins "
		   "the experiment. For production, -v nostop implies running and refuses whatever "
		   "would stop a thread even briefly, and -v nopatch refuses whatever would write "
		   "to the application's code.",
	.example = "expCreate -v running -h host1,host2 -n redis-server pcsamp",
	.takes = TAKES_TARGETS | TAKES_PROGRAM | TAKES_PARAMS | TAKES_LIST,
	.modifiers = (const char *const[]){ "running", "nostop", "nopatch", NULL },
	.most_operands = ANY_NUMBER,
	.complete = complete_collectors,
	.run = run,
};
