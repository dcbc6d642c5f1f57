// expRestore: open a saved experiment.
#include <fcntl.h>

#include "cli/actions/operands.h"
#include "cli/fleet/files.h"
#include "db/unsaved.h"

static struct error *restore_from(struct workspace *workspace, const char *host, const char *path,
				  struct experiment **ret)
{
	cleanup_free char *copy = NULL;
	TRY(unsaved_create_scratch(&copy));
	cleanup_close int fd = open(copy, O_WRONLY | O_CLOEXEC);
	struct error *err = files_get(workspace->fleet, host, path, fd);
	close(take_fd(&fd));
	if (!err)
		err = experiment_restore(workspace, copy, true, ret);
	// The user knows the file by its name on the host, and not by that of the copy.
	if (err && starts_with(err->message, copy)) {
		cleanup_error struct error *about_copy = err;
		err = error_new("%s: %s%s", host, path, about_copy->message + strlen(copy));
	}
	if (err)
		unlink(copy);
	return err;
}

static struct error *run(struct invocation *call)
{
	struct workspace *workspace = &call->shell->workspace;
	const char *host;
	cleanup_free char *path = NULL;
	TRY(file_and_host(call, call_operand(call), &path, &host));
	struct experiment *experiment = NULL;
	if (host) {
		TRY(restore_from(workspace, host, path, &experiment));
		experiment->storage.copy_of = xasprintf("%s:%s", host, path);
	} else {
		TRY(experiment_restore(workspace, path, false, &experiment));
		if (!store_is_file(experiment->store, path)) // it was converted
			experiment->storage.copy_of = xstrdup(path);
	}
	call->shell->focus = experiment->id;
	table_add_row(&call->table, json_pack("{sI}", "id", (json_int_t)experiment->id));
	call_say(call, "Experiment %u: restored from %s", experiment->id, path);
	return NULL;
}

const struct command cmd_exp_restore = {
	.name = "expRestore",
	.position = 320,
	.usage = "[-h HOST] [-f] FILE",
	.summary = "open a saved experiment, and focus it",
	.details = "It needs no hosts or binaries, and the file is not changed by looking at it. "
		   "With -h, a copy is fetched from that host. Open|SpeedShop's .openss files with "
		   "pcsamp or usertime open too.",
	.example = "expRestore redis.expdb",
	.options = "fh",
	.most_operands = 1,
	.run = run,
};
