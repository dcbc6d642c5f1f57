// expSetParam: change parameters, also while collecting.
#include "cli/fleet/amendment.h"
#include "cli/fleet/collectors.h"
#include "cli/shell/complete.h"

static struct error *set_all(const struct invocation *call, struct experiment *experiment)
{
	array_each(param, call->params.items, call->params.count)
		TRY(error_at(collectors_set_param(experiment, param->text, NULL, 0),
			     param->offset));
	return NULL;
}

static struct error *run(struct invocation *call)
{
	if (!call->params.count)
		return error_new(
			"expSetParam needs name=value\n  list -v params shows the parameters.");
	array_each(experiment, call->experiments, call->experiment_count) {
		bool is_done = true;
		array_each(param, call->params.items, call->params.count)
			is_done &= collectors_set_view_param(*experiment, param->text);
		if (is_done)
			continue;
		struct amendment *amendment;
		TRY(amendment_begin(*experiment, &amendment));
		TRY(amendment_finish(amendment, set_all(call, *experiment)));
	}
	return NULL;
}

const struct command cmd_exp_set_param = {
	.name = "expSetParam",
	.usage = "[-x ID | all] [collector::]name=value...",
	.summary = "change parameters, also while collecting",
	.details =
		"A name without a collector is set in every collector that has it. "
		"max_pause=30s belongs to "
		"the experiment, and makes every pause end by itself; max_pause=off lifts that. "
		"debug_path adds folders or files of separate debug information, on the hosts or "
		"on this machine, and source_path adds folders of source here; both take lists.",
	.example = "expSetParam pcsamp::sampling_rate=1000",
	.takes = TAKES_EXPERIMENT | TAKES_ALL | TAKES_PARAMS,
	.complete = complete_params,
	.run = run,
};
