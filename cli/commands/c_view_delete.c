// cViewDelete: remove kept views.
#include "cli/actions/saved_views.h"
#include "db/record.h"

static struct error *run(struct invocation *call)
{
	if (!call->lists['c'].count && !call->operands.count)
		return error_new(
			"cViewDelete needs the views' ids or names, or *\n  cViewInfo shows them.");
	cleanup_saved_views struct saved_views kept = { 0 };
	TRY(saved_views_choose(call, &kept));
	TRY(saved_views_claim(call->experiment));
	array_each(view, kept.chosen, kept.count)
		record_saved_view_gone(call->experiment->store, (*view)->number[0]);
	return saved_views_commit(call->experiment);
}

const struct command cmd_c_view_delete = {
	.name = "cViewDelete",
	.position = 210,
	.usage = "[-x ID] [-c] IDS",
	.summary = "remove kept views",
	.details = "Their data stays, and their ids are not used again.",
	.example = "cViewDelete -c 2",
	.takes = TAKES_EXPERIMENT | TAKES_LIST,
	.lists = "c",
	.most_operands = ANY_NUMBER,
	.complete = saved_views_complete,
	.run = run,
};
