// Slurm's jobs.
#include "cli/fleet/slurm.h"

#include <poll.h>

#include "cli/fleet/hostlist.h"
#include "cli/fleet/transport/carrier.h"

#define PATIENCE (60 * SECOND)

struct question {
	struct strings command;
	const atomic_bool *cancelled;
	struct buffer answer;
};

static struct error *ask(void *argument)
{
	struct question *question = argument;
	cleanup_carrier struct carrier *squeue = NULL;
	TRY(error_wrap(carrier_spawn(&question->command, SPAWN_APART, NULL, &squeue),
		       "-j needs Slurm's commands on this machine"));
	for (int64_t deadline = clock_now() + PATIENCE; !*question->cancelled;) {
		if (clock_now() > deadline)
			return error_new("squeue does not answer");
		if (poll(&(struct pollfd){ squeue->fd, POLLIN, 0 }, 1, 100) > 0 &&
		    buffer_read(&question->answer, squeue->fd) <= 0)
			break;
	}
	carrier_wait(squeue, clock_now() + SECOND);
	cleanup_free char *words = carrier_last_words(squeue);
	if (*question->cancelled)
		return error_new("interrupted");
	if (!question->answer.size && *words)
		return error_new("%s", words);
	return NULL;
}

// Expands a list such as "login,node[1-3,7]", and overwrites it in doing so.
static struct error *take_nodes(char *list, struct strings *ret)
{
	int depth = 0;
	for (char *next = list; *next; next++) {
		if (*next == '[')
			depth++;
		else if (*next == ']')
			depth--;
		else if (*next == ',' && !depth)
			*next = '\n';
	}
	while (list) {
		const char *item = strsep(&list, "\n");
		if (*item)
			TRY(hostlist_expand(item, ret));
	}
	return NULL;
}

// Reads squeue's lines of "ID STATE NODES". A job array has a line for each of its jobs. A step
// gets all the nodes of its job.
static struct error *take_jobs(const char *typed, char *lines, struct strings *ids,
			       struct strings *nodes)
{
	const char *last_state = "not in the queue";
	size_t before = ids->count;
	while (lines) {
		char *line = strsep(&lines, "\n");
		if (!*line)
			break;
		const char *id = strsep(&line, " ");
		if (!line)
			continue;
		last_state = strsep(&line, " ");
		if (strcmp(last_state, "RUNNING") != 0 || !line)
			continue;
		strings_addf(ids, "%s%s", id, strchrnul(typed, '.'));
		TRY(take_nodes(line, nodes));
	}
	if (ids->count == before)
		return error_new("it is not running, but %s", last_state);
	return NULL;
}

struct error *slurm_find_job(struct fleet *fleet, const char *typed, struct strings *ids,
			     struct strings *nodes)
{
	struct question question = { .cancelled = &fleet->loop->cancelled };
	strings_add(&question.command, "squeue");
	strings_add(&question.command, "--noheader");
	strings_add(&question.command, "--format=%A %T %N");
	strings_addf(&question.command, "--jobs=%.*s", (int)strcspn(typed, "."), typed);
	struct error *err = loop_work(fleet->loop, "asking Slurm", ask, &question);
	cleanup_free char *lines = buffer_take(&question.answer);
	strings_clear(&question.command);

	size_t first_new = nodes->count;
	if (!err)
		err = take_jobs(typed, lines, ids, nodes);
	if (err)
		return error_wrap(err, "job %s", typed);
	for (size_t i = first_new; i < nodes->count; i++)
		fleet_note_job(fleet, nodes->items[i], ids->items[ids->count - 1]);
	return NULL;
}
