// expSetParam: change parameters, also while collecting.
#include "cli/actions/sudo_param.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/transaction.h"
#include "cli/shell/complete.h"
#include "cli/shell/shell.h"

static struct error *set_all(const struct invocation *call, struct experiment *experiment)
{
	array_each(param, call->params.items, call->params.count)
		TRY(error_at(collectors_set_param(experiment, param->text, NULL, 0),
			     param->offset));
	return NULL;
}

static struct error *set_in(const struct invocation *call, struct experiment *experiment)
{
	// What only views use needs no host, and can be set in a file that is only read.
	bool only_for_views = true;
	array_each(param, call->params.items, call->params.count)
		only_for_views &= collectors_is_view_param(param->text);
	if (only_for_views)
		return set_all(call, experiment);
	struct transaction *transaction;
	TRY(transaction_begin(experiment, &transaction));
	return transaction_finish(transaction, set_all(call, experiment));
}

static struct error *set_in_each(struct invocation *call)
{
	if (!call->params.count) // only sudo was given
		return NULL;
	TRY(call_require_experiment(call));
	array_each(experiment, call->experiments, call->experiment_count) {
		struct error *err = set_in(call, *experiment);
		if (err)
			return call_failed_in(call, *experiment, err);
	}
	return NULL;
}

static struct error *run(struct invocation *call)
{
	if (!call->params.count)
		return error_new(
			"expSetParam needs name=value\n  list -v params shows the parameters.");
	return sudo_param_around(call, set_in_each);
}

const struct command cmd_exp_set_param = {
	.name = "expSetParam",
	.position = 60,
	.usage = "[-x ID | all] [collector::]name=value...",
	.summary = "change parameters, also while collecting",
	.details =
		"A name without a collector is set in every collector that has it. "
		"max_pause=30s belongs to the experiment, and makes every pause end by itself; "
		"max_pause=off lifts that. debug_path adds folders or files of separate debug "
		"information, on the hosts or on this machine, and source_path adds folders of "
		"source here; both take lists. sudo=1 runs the agents as root, through sudo -n; "
		"it holds for the whole shell, and needs no experiment. hooks=auto, jump, kernel, "
		"hardware, ptrace or software is the best mechanism that the experiment's hooks, "
		"io and breakpoints may use. seccomp=trust allows jumps under a filter that cannot "
		"be read; a filter that kills on their system calls then kills the process. "
		"unattended=2h lets a saved experiment's collection go on for that long without "
		"the "
		"shell, into a spool on each host; spool_dir names its folder, and spool_size "
		"limits it.",
	.example = "expSetParam pcsamp::sampling_rate=1000",
	.takes = TAKES_ANY_EXPERIMENT | TAKES_ALL | TAKES_PARAMS,
	.complete = complete_params,
	.run = run,
};
