// cViewInfo: list kept views.
#include "cli/actions/saved_views.h"
#include "cli/common/text.h"

static struct error *run(struct invocation *call)
{
	cleanup_saved_views struct saved_views kept = { 0 };
	TRY(saved_views_choose(call, &kept));
	table_add_columns(&call->table, "#id name arguments");
	array_each(view, kept.chosen, kept.count)
		table_add_row(&call->table,
			      json_pack("{sI so so}", "id", (json_int_t)(*view)->number[0], "name",
					text_to_json((*view)->text[0]), "arguments",
					text_to_json((*view)->text[1])));
	if (!kept.count)
		call->table.footer = xstrdup("(none)");
	return NULL;
}

const struct command cmd_c_view_info = {
	.name = "cViewInfo",
	.position = 200,
	.usage = "[-x ID] [[-c] IDS]",
	.summary = "list kept views, with their arguments",
	.example = "cViewInfo",
	.takes = TAKES_EXPERIMENT | TAKES_LIST | TAKES_ALL,
	.lists = "c",
	.most_operands = ANY_NUMBER,
	.complete = saved_views_complete,
	.run = run,
};
