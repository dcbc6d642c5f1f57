// exit: leave the shell.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	struct shell *shell = call->shell;
	bool loses_data = false;
	array_each(experiment, shell->workspace.experiments, shell->workspace.experiment_count)
		loses_data |= experiment_has_unsaved_data(*experiment);
	shell->exiting = !loses_data || shell_confirm(shell, "Discard the unsaved data and exit?");
	if (!shell->exiting)
		call_say(call, "expSave -f FILE keeps the data.");
	return NULL;
}

const struct command cmd_exit = {
	.name = "exit",
	.position = 450,
	.aliases = { "quit" },
	.usage = "",
	.summary = "leave the shell",
	.details = "Attached processes run on. Programs that expsh launched and still holds are "
		   "ended, unless their collection goes on unattended. Unsaved data is discarded, "
		   "after one question at a terminal.",
	.example = "exit",
	.run = run,
};
