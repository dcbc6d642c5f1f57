// echo: print words.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	cleanup_buffer struct buffer text = { 0 };
	for (size_t i = 0; i < call->operands.count; i++)
		buffer_printf(&text, "%s%s", i ? " " : "", call->operands.items[i].text);
	table_add_row(&call->table, json_pack("{so}", "text", text_to_json(buffer_text(&text))));
	call_say(call, "%s", buffer_text(&text));
	return NULL;
}

const struct command cmd_echo = {
	.name = "echo",
	.position = 420,
	.usage = "[WORD...]",
	.summary = "print words",
	.example = "echo \"after the warm-up\" >> report.txt",
	.takes = TAKES_TEXT,
	.most_operands = ANY_NUMBER,
	.run = run,
};
