// playBack: run a script from within the shell.
#include "cli/actions/operands.h"
#include "cli/fleet/files.h"
#include "cli/shell/script.h"

static struct error *run(struct invocation *call)
{
	const struct operands *operands = &call->operands;
	// Without -f, the first operand is the file, and the script's arguments follow it.
	const char *file = call->options['f'].text ? NULL : call_operand(call);
	size_t first = file ? 1 : 0;
	const char *host;
	cleanup_free char *path = NULL;
	TRY(file_and_host(call, file, &path, &host));
	cleanup_buffer struct buffer text = { 0 };
	TRY(files_read(&call->shell->fleet, host, path, &text));

	cleanup_strings struct strings arguments = { 0 };
	if (host)
		strings_addf(&arguments, "%s:%s", host, path);
	else
		strings_add(&arguments, path);
	for (size_t i = first; i < operands->count; i++)
		strings_add(&arguments, operands->items[i].text);
	return script_play(call->shell, &text, &arguments);
}

const struct command cmd_play_back = {
	.name = "playBack",
	.position = 390,
	.usage = "[-h HOST] -f FILE [ARG...]",
	.summary = "run a script",
	.details = "With -h the file is read on that host, and its commands still run here. The "
		   "arguments are its $1 and so on. As in any script, expGo waits, and an error "
		   "ends it. Scripts nest up to 16 deep.",
	.example = "playBack -h host3 -f /reports/nightly.script 812",
	.takes = TAKES_ARGUMENTS,
	.options = "fh",
	.most_operands = ANY_NUMBER,
	.run = run,
};
