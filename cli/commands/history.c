// history: the commands so far.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	const struct strings *history = &call->shell->history;
	const struct operand *operand = call->operands.items;
	uint32_t count = ID_MAX;
	if (operand && !id_parse(operand->text, &count))
		return error_at(error_new("'%s' is not a number of commands", operand->text),
				operand->offset);
	table_add_columns(&call->table, "#number command");
	for (size_t i = history->count - MIN(count, history->count); i < history->count; i++)
		table_add_row(&call->table, json_pack("{sI so}", "number", (json_int_t)i + 1,
						      "command", text_to_json(history->items[i])));
	return NULL;
}

const struct command cmd_history = {
	.name = "history",
	.position = 430,
	.usage = "[N]",
	.summary = "show the last commands",
	.details = "What is typed at the prompt is kept in ~/.local/state/expsh/history.",
	.example = "history 10",
	.most_operands = 1,
	.run = run,
};
