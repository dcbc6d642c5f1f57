// expClose: release an experiment's processes, and forget it.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	bool loses_data = false;
	array_each(experiment, call->experiments, call->experiment_count)
		loses_data |= experiment_has_unsaved_data(*experiment);
	if (loses_data && !shell_confirm(call->shell, "Discard the unsaved data?")) {
		call_say(call, "Nothing was closed. expSave -f FILE keeps the data.");
		return NULL;
	}
	struct error *err = NULL;
	array_each(experiment, call->experiments, call->experiment_count)
		err = error_first(err, shell_close_experiment(call->shell, *experiment,
							      call_has(call, "kill")));
	return err;
}

const struct command cmd_exp_close = {
	.name = "expClose",
	.position = 360,
	.usage = "[-x ID | all] [-v kill]",
	.summary = "let an experiment's processes go, and forget it",
	.details = "With -v kill its processes get SIGKILL instead. Unsaved data is discarded, "
		   "after a question at a terminal. Unattended collection goes on.",
	.example = "expClose",
	.takes = TAKES_EXPERIMENT | TAKES_ALL,
	.modifiers = (const char *const[]){ "kill", NULL },
	.run = run,
};
