// log: write commands and their output to a file.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	struct console *console = &call->shell->console;
	const char *path = call->options['f'].text
				   ?: call->operands.count ? call->operands.items->text
							   : NULL;
	FILE *file = NULL;
	if (path)
		TRY(shell_open_output(call->shell, path, &file));
	if (console->log && ferror(console->log))
		call_warn(call, "not all of the log could be written");
	call_say(call,
		 path		? "Logging to %s"
		 : console->log ? "Logging has ended%s"
				: "Nothing is being logged%s",
		 path ?: "");
	fclose_at_exit(&console->log);
	console->log = file;
	return NULL;
}

const struct command cmd_log = {
	.name = "log",
	.usage = "[-f FILE]",
	.summary = "write commands and their output to a file",
	.details = "It is added to the end of the file, with errors and events, and without "
		   "colour. Without a file, logging ends.",
	.example = "log -f session.log",
	.options = "f",
	.most_operands = 1,
	.run = run,
};
