// expDisable: suspend all collection.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	array_each(each, call->experiments, call->experiment_count) {
		struct experiment *experiment = *each;
		if (!experiment->unattended.is_followed)
			TRY(unattended_catch_up(experiment));
		if (experiment->storage.restored)
			continue;
		if (!experiment->disabled)
			experiment_note(experiment, "disable", NULL, NULL);
		experiment->disabled = true;
		members_mark_changed(experiment);
		struct error *err = members_sync(experiment);
		if (err) {
			call_warn(call,
				  "experiment %u is disabled, and a host that is slow stops "
				  "collecting when it gets there",
				  experiment->id);
			return call_failed_in(call, experiment, err);
		}
	}
	return NULL;
}

const struct command cmd_exp_disable = {
	.name = "expDisable",
	.position = 40,
	.usage = "[-x ID | all]",
	.summary = "suspend all collection",
	.details = "What was attached is remembered for expEnable. Breakpoints stay in force.",
	.example = "expDisable",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.run = run,
};
