// expCompare: views side by side.
#include "cli/actions/comparison_sides.h"
#include "cli/actions/show_view.h"
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	const struct workspace *workspace = &call->shell->workspace;
	bool needs_others = call->lists['x'].count > 1 || call->options[(size_t)*OPTION_BY].text ||
			    call->options[(size_t)*OPTION_BASELINE].text;
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		if (needs_others || *experiment == call->experiment)
			TRY(experiment_flush_all(*experiment));
	cleanup_comparison struct comparison comparison = { 0 };
	TRY(sides_parse(call, &comparison));
	return show_view_compare(call, &comparison);
}

const struct command cmd_exp_compare = {
	.name = "expCompare",
	.position = 170,
	.usage = "[-x IDS] " VIEW_USAGE
		 " [--by x|h|p|t|r|I] [--baseline 'SELECTION'] [--rows N] [-F csv] [where EXPR]",
	.summary = "set experiments, hosts, processes, threads, ranks or times side by side",
	.details = "It compares along the one list among -x, -h, -p, -t, -r and -I; with several, "
		   "--by names it and the others filter. The first item is the baseline. "
		   "--baseline gives it instead an -x, targets, -I and where of its own. Rows are "
		   "matched by name, also across builds, and the largest change comes first. A "
		   "change of share that lies within sampling noise is marked. Readings are "
		   "compared by their means, logs by their numbers of lines too, and probes by "
		   "their aggregations. For experiments with different numbers of ranks, it shows "
		   "elapsed time, speed-up and efficiency, and which rows stop scaling. -m "
		   "loadbalance gives each side's minimum, mean and maximum.",
	.example = "expCompare pcsamp10 -h host1,host2",
	.takes = VIEW_TAKES | TAKES_SIDES,
	.options = "F" OPTION_BASELINE OPTION_BY OPTION_ROWS,
	VIEW_ARGUMENTS,
	.complete_option = view_arguments_complete_value,
	.run = run,
};
