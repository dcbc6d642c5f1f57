// cViewCluster: group threads or ranks that behave alike.
#include "cli/actions/saved_views.h"
#include "cli/actions/show_view.h"
#include "cli/shell/shell.h"
#include "cli/views/cluster.h"

static struct error *make(void *making)
{
	return cluster_make(((struct view_job *)making)->request,
			    ((struct view_job *)making)->table);
}

static struct error *prepare_kept(const struct invocation *call, struct profile *ret)
{
	cleanup_saved_views struct saved_views kept = { 0 };
	cleanup_words struct words words = { 0 };
	cleanup_call struct invocation arguments = { 0 };
	TRY(saved_views_choose(call, &kept));
	if (kept.count != 1 || call->operands.count || call->targets.count ||
	    call->modifiers.count || call->rest.text)
		return error_new("cViewCluster takes one kept view, or else a view's arguments");
	TRY(view_arguments_parse_text(call->shell, (*kept.chosen)->text[1], &words, &arguments));
	return show_view_prepare(&arguments, call->experiment, ret);
}

static struct error *run(struct invocation *call)
{
	cleanup_profile struct profile profile = { 0 };
	TRY(show_view_format(call, &call->table));
	if (call->lists['c'].count)
		TRY(prepare_kept(call, &profile));
	else
		TRY(show_view_prepare(call, call->experiment, &profile));
	return show_view_work(&call->shell->fleet, &profile, make,
			      &(struct view_job){ &profile, &call->table });
}

const struct command cmd_c_view_cluster = {
	.name = "cViewCluster",
	.position = 220,
	.usage = "[-x ID] [-c ID | " VIEW_USAGE " [where EXPR]] [-F csv]",
	.summary = "group threads or ranks that behave alike, and name the outliers",
	.details = "It groups ranks if there are any, and otherwise threads; -v threads, processes "
		   "or hosts chooses. Two are alike if their figures, function by function, differ "
		   "by no more than a tenth of both together, or than sampling explains. An "
		   "outlier is in a cluster of at most a tenth of all.",
	.example = "cViewCluster pcsamp -v threads",
	.takes = VIEW_TAKES,
	.options = "F",
	VIEW_ARGUMENTS_WITH("c"),
	.complete_option = view_arguments_complete_value,
	.run = run,
};
