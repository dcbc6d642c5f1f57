// expView: look at collected data.
#include "cli/actions/show_view.h"
#include "cli/actions/snapshots.h"
#include "cli/gui/gui.h"

#define ROWS_USAGE "[--rows N] [--search TEXT] [--sort COLUMN[:up|:down]]"

static struct error *run(struct invocation *call)
{
	if (snapshots_are_meant(call))
		return call->gui ? gui_open(call, NULL) : snapshots_view(call);
	if (!call->gui)
		return show_view_run(call, call);
	cleanup_profile struct profile profile = { 0 };
	TRY(show_view_prepare(call, call->experiment, &profile));
	return gui_open(call, &profile);
}

const struct command cmd_exp_view = {
	.name = "expView",
	.position = 160,
	.usage = "[-x ID] " VIEW_USAGE " " ROWS_USAGE " [--steps N] [-F csv] [-gui] [where EXPR]",
	.summary = "show collected data",
	.details =
		"VIEW is a collector or one of its views; stats is the first collector's. N, or "
		"--rows, limits the rows, and 0 shows all; at the prompt the default is 20. "
		"--search and --sort go through all rows, before that limit. help views explains "
		"the modifiers, metrics, spans and conditions. -gui shows it in the browser, live. "
		"The view snapshot is the latest expStack, or with -I an earlier one. Views work "
		"at any time: running, paused, detached or restored.",
	.example = "expView pcsamp10 -v statements -h host1 -I 2s:5s",
	.takes = VIEW_TAKES | TAKES_GUI,
	.options = "F" OPTION_ROWS OPTION_SEARCH OPTION_SORT OPTION_STEPS,
	VIEW_ARGUMENTS,
	.complete_option = view_arguments_complete_value,
	.run = run,
};
