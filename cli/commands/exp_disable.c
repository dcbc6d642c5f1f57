// expDisable: suspend all collection.
#include "cli/commands/shared.h"

static struct error *run(struct invocation *call)
{
	array_each(each, call->experiments, call->experiment_count) {
		struct experiment *experiment = *each;
		if (experiment->restored || experiment->disabled)
			continue;
		experiment->disabled = true;
		experiment_note(experiment, "disable", NULL, NULL);
		members_mark_changed(experiment);
		TRY(members_sync(experiment));
	}
	return NULL;
}

const struct command cmd_exp_disable = {
	.name = "expDisable",
	.usage = "[-x ID | all]",
	.summary = "suspend all collection",
	.details = "What was attached is remembered for expEnable. Breakpoints stay in force.",
	.example = "expDisable",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.run = run,
};
