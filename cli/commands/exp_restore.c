// expRestore: open a saved experiment.
#include <fcntl.h>

#include "cli/actions/shared.h"
#include "cli/fleet/files.h"
#include "db/unsaved.h"

static struct error *restore_from(struct fleet *fleet, const char *host, const char *path,
				  struct experiment **ret)
{
	cleanup_free char *copy = NULL;
	TRY(unsaved_create_scratch(&copy));
	cleanup_close int fd = open(copy, O_WRONLY | O_CLOEXEC);
	struct error *err = files_get(fleet, host, path, fd);
	close(take_fd(&fd));
	if (!err && (err = experiment_restore(fleet, copy, true, ret)) &&
	    starts_with(err->message, copy)) {
		cleanup_error struct error *about_copy = err;
		err = error_new("%s: %s%s", host, path, about_copy->message + strlen(copy));
	}
	if (err)
		unlink(copy);
	return err;
}

static struct error *run(struct invocation *call)
{
	struct fleet *fleet = &call->shell->fleet;
	const char *host;
	cleanup_free char *path = NULL;
	TRY(file_and_host(call, call->operands.count ? call->operands.items->text : NULL, &path,
			  &host));
	struct experiment *experiment = NULL;
	TRY(host ? restore_from(fleet, host, path, &experiment)
		 : experiment_restore(fleet, path, false, &experiment));
	if (!store_is_file(experiment->store, path) || host)
		experiment->copy_of = xasprintf("%s%s%s", host ?: "", host ? ":" : "", path);
	call->shell->focus = experiment->id;
	table_add_row(&call->table, json_pack("{sI}", "id", (json_int_t)experiment->id));
	call_say(call, "Experiment %u: restored from %s", experiment->id, path);
	return NULL;
}

const struct command cmd_exp_restore = {
	.name = "expRestore",
	.usage = "[-h HOST] [-f] FILE",
	.summary = "open a saved experiment, and focus it",
	.details = "It needs no hosts or binaries, and the file is not changed by looking at it. "
		   "With -h, a copy "
		   "is fetched from that host. Open|SpeedShop's .openss files with pcsamp or "
		   "usertime open too.",
	.example = "expRestore redis.expdb",
	.options = "fh",
	.most_operands = 1,
	.run = run,
};
