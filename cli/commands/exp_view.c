// expView: look at collected data.
#include "cli/commands/showing.h"

static struct error *run(struct invocation *call)
{
	if (call->gui)
		call_warn(call, "this version has no browser page, so the view is shown here");
	return showing_run(call, call);
}

const struct command cmd_exp_view = {
	.name = "expView",
	.usage = "[-x ID] " VIEWING_USAGE " [--steps N] [-F csv] [where EXPR]",
	.summary = "show collected data",
	.details = "VIEW is a collector or one of its views; stats is the first collector's. N "
		   "limits the rows, and 0 shows all; at the prompt the default is 20. help views "
		   "explains the modifiers, metrics, spans and conditions. Views work at any time: "
		   "running, paused, detached or restored.",
	.example = "expView pcsamp10 -v statements -h host1 -I 2s:5s",
	.takes = VIEWING_TAKES,
	.options = "F" OPTION_STEPS,
	VIEWING,
	.run = run,
};
