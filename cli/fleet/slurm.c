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

static struct error *resolve_one(struct fleet *fleet, const char *typed, struct strings *ids,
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
	return error_wrap(err ?: take_jobs(typed, lines, ids, nodes), "job %s", typed);
}

struct error *slurm_resolve(struct fleet *fleet, struct targets *targets)
{
	array_each(target, targets->items, targets->count) {
		cleanup_strings struct strings ids = { 0 }, nodes = { 0 };
		array_each(typed, target->jobs.items, target->jobs.count) {
			size_t first = nodes.count;
			TRY(resolve_one(fleet, *typed, &ids, &nodes));
			for (size_t i = first; i < nodes.count; i++)
				fleet_note_job(fleet, nodes.items[i], ids.items[ids.count - 1]);
		}
		strings_clear(&target->jobs);
		array_each(id, ids.items, ids.count)
			strings_add(&target->jobs, *id);
		if (target->hosts.count)
			continue;
		hostlist_drop_repeats(&nodes);
		array_each(node, nodes.items, nodes.count)
			strings_add(&target->hosts, *node);
	}
	return NULL;
}
