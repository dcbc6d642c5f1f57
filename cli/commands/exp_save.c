// expSave: give an experiment a file of the user's choosing.
#include <fcntl.h>
#include <strings.h>

#include "cli/actions/operands.h"
#include "cli/fleet/files.h"

struct snapshot {
	struct store *store;
	const atomic_bool *cancelled;
	char *path;
};

static struct error *make_snapshot(void *argument)
{
	struct snapshot *snapshot = argument;
	return store_snapshot(snapshot->store, snapshot->cancelled, &snapshot->path);
}

// The experiment goes on changing, so what is sent is a snapshot.
static struct error *save_there(struct experiment *experiment, const char *host, const char *path,
				bool replace, char **written)
{
	struct loop *loop = experiment->fleet->loop;
	struct snapshot snapshot = { experiment->store, &loop->cancelled, NULL };
	TRY(loop_work(loop, "saving", make_snapshot, &snapshot));
	cleanup_close int fd = open(snapshot.path, O_RDONLY | O_CLOEXEC);
	unlink(snapshot.path);
	free(snapshot.path);
	return files_put(experiment->fleet, host, fd, path, replace, written);
}

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	bool is_copy = call_has(call, "copy");
	bool replace = call_has(call, "force");
	const char *host;
	const char *file = NULL;
	array_each(operand, call->operands.items, call->operands.count) {
		if (!strcasecmp(operand->text, "copy"))
			is_copy = true;
		else if (file)
			return error_at(error_new("expSave needs one file"), operand->offset);
		else
			file = operand->text;
	}
	cleanup_free char *path = NULL;
	cleanup_free char *written = NULL;
	TRY(file_and_host(call, file, &path, &host));
	is_copy |= call->options['h'].text != NULL;
	TRY(experiment_gather(experiment, true));
	if (host)
		TRY(save_there(experiment, host, path, replace, &written));
	else
		TRY(experiment_save(experiment, path, replace, !is_copy));
	if (!is_copy)
		string_set(&experiment->storage.copy_of, NULL);
	if (!host)
		written = realpath(path, NULL);
	if (is_copy) {
		free(experiment->storage.last_copy);
		experiment->storage.last_copy =
			host ? xasprintf("%s:%s", host, path) : xstrdup(path);
	}
	table_add_row(&call->table, json_pack("{so so}", "host", text_to_json(host ?: LOCAL_HOST),
					      "file", text_to_json(written)));
	if (host)
		call_say(call, "A snapshot of experiment %u is in %s on %s", experiment->id, path,
			 host);
	else if (is_copy)
		call_say(call, "A snapshot of experiment %u is in %s", experiment->id, path);
	else
		call_say(call, "Experiment %u is saved in %s", experiment->id, path);
	return NULL;
}

const struct command cmd_exp_save = {
	.name = "expSave",
	.position = 310,
	.usage = "[-x ID] [copy | -v copy] [-v force] [-h HOST] -f FILE",
	.summary = "save an experiment as one SQLite file",
	.details = "From then on the experiment lives in FILE, and new data goes there. With copy, "
		   "FILE is a snapshot; with -h, a snapshot on that host. No file is overwritten "
		   "without -v force.",
	.example = "expSave -f redis.expdb",
	.takes = TAKES_EXPERIMENT,
	.options = "fh",
	.modifiers = (const char *const[]){ "copy", "force", NULL },
	.most_operands = 2,
	.run = run,
};
