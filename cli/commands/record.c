// record: write commands to a file, fit to replay.
#include <sys/stat.h>

#include "cli/shell/shell.h"

static struct error *run(struct invocation *call)
{
	struct recorder *recorder = &call->shell->recorder;
	const char *path = call_f_or_operand(call);
	cleanup_fclose FILE *file = NULL;
	struct stat status;
	if (path)
		TRY(shell_open_output(call->shell, path, &file));
	if (path && !fstat(fileno(file), &status) && status.st_size && !call_has(call, "append")) {
		if (!call_has(call, "force"))
			return error_new("%s exists\n  Overwrite it with -v force, or go on in it "
					 "with -v append.",
					 path);
		if (ftruncate(fileno(file), 0))
			return error_os(errno, "cannot write %s", path);
	}
	if (path)
		call_say(call, "Recording to %s", path);
	else if (recorder->file)
		call_say(call, "Recording has ended");
	else
		call_say(call, "Nothing is being recorded");
	fclose_at_exit(&recorder->file);
	*recorder = (struct recorder){ .file = take_ptr(file) };
	return NULL;
}

const struct command cmd_record = {
	.name = "record",
	.position = 400,
	.usage = "[-v force|append] [-f FILE]",
	.summary = "write commands to a file, fit to replay",
	.details = "Commands that fail are left out. The time that you let the application run "
		   "between commands is written as wait. Without a file, recording ends.",
	.example = "record -f session.script",
	.options = "f",
	.modifiers = (const char *const[]){ "force", "append", NULL },
	.most_operands = 1,
	.run = run,
};
