// cViewDelete: remove kept views.
#include "cli/commands/kept.h"
#include "db/record.h"

static struct error *run(struct invocation *call)
{
	if (!call->lists['c'].count && !call->operands.count)
		return error_new(
			"cViewDelete needs the views' ids or names, or *\n  cViewInfo shows them.");
	cleanup_kept struct kept kept = { 0 };
	TRY(kept_choose(call, &kept));
	TRY(kept_claim(call->experiment));
	array_each(view, kept.chosen, kept.count)
		record_saved_view_gone(call->experiment->store, (*view)->number[0]);
	return kept_commit(call->experiment);
}

const struct command cmd_c_view_delete = {
	.name = "cViewDelete",
	.usage = "[-x ID] [-c] IDS",
	.summary = "remove kept views",
	.details = "Their data stays, and their ids are not used again.",
	.example = "cViewDelete -c 2",
	.takes = TAKES_EXPERIMENT | TAKES_LIST,
	.lists = "c",
	.most_operands = ANY_NUMBER,
	.complete = kept_complete,
	.run = run,
};
