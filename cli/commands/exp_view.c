// expView: look at collected data.
#include "cli/commands/viewing.h"
#include "cli/views/rows.h"

static struct error *run(struct invocation *call)
{
	cleanup_profile struct profile profile = { 0 };
	TRY(viewing_parse(call, call->experiment, &profile));
	if (call->gui)
		call_warn(call, "this version has no browser page, so the view is shown here");
	cleanup_result struct result result = { 0 };
	TRY(profile_run(&profile, &result));
	rows_fill(&profile, &result, &call->table);
	return NULL;
}

const struct command cmd_exp_view = {
	.name = "expView",
	.usage = "[-x ID] [VIEW[N]] [-v MODIFIERS] [TARGETS] [-I [%|s|ms|us] a:b]",
	.summary = "show collected data",
	.details = "VIEW is a collector or one of its views; stats is the first collector's. N "
		   "limits the rows, and 0 shows all; at the prompt the default is 20. Modifiers "
		   "say what a row stands for, and combine: functions, statements, linkedobjects "
		   "or files; hosts, processes, ranks or threads; time; and a collector's keys, "
		   "such as io's files. trace shows single events in order of time. -I is time "
		   "since the experiment's first data, in ms unless a unit is given. Views work at "
		   "any time: running, paused, detached or restored.",
	.example = "expView pcsamp10 -v statements -h host1 -I 2s:5s",
	.takes = TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_VIEW,
	.options = "I",
	.modifiers = viewing_modifiers,
	.most_operands = 1,
	.complete = viewing_complete,
	.run = run,
};
