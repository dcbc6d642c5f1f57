// log: write commands and their output to a file.
#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	struct console *console = &call->shell->console;
	const char *path = call_f_or_operand(call);
	FILE *file = NULL;
	if (path)
		TRY(shell_open_output(call->shell, path, &file));
	if (console->log && ferror(console->log))
		call_warn(call, "not all of the log could be written");
	if (path)
		call_say(call, "Logging to %s", path);
	else if (console->log)
		call_say(call, "Logging has ended");
	else
		call_say(call, "Nothing is being logged");
	fclose_at_exit(&console->log);
	console->log = file;
	return NULL;
}

const struct command cmd_log = {
	.name = "log",
	.position = 410,
	.usage = "[-f FILE]",
	.summary = "write commands and their output to a file",
	.details = "It is added to the end of the file, with errors and events, and without "
		   "colour. Without a file, logging ends.",
	.example = "log -f session.log",
	.options = "f",
	.most_operands = 1,
	.run = run,
};
