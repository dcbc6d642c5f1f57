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
	return *question->cancelled		  ? error_new("interrupted")
	       : !question->answer.size && *words ? error_new("%s", words)
						  : NULL;
}

static struct error *take_nodes(char *nodes, struct strings *ret)
{
	char *first = nodes;
	for (int depth = 0;; nodes++) {
		char next = *nodes;
		depth += (next == '[') - (next == ']');
		if (next && (depth || next != ','))
			continue;
		*nodes = '\0';
		TRY(*first ? hostlist_expand(first, ret) : NULL);
		if (!next)
			return NULL;
		first = nodes + 1;
	}
}

// An array has a line for each of its jobs. A step is sought on all its job's nodes.
static struct error *take_jobs(const char *typed, char *lines, struct strings *ids,
			       struct strings *nodes)
{
	const char *state = "not in the queue";
	size_t before = ids->count;
	for (char *line; (line = strsep(&lines, "\n")) && *line;) {
		const char *id = strsep(&line, " ");
		if (!line || strcmp(state = strsep(&line, " "), "RUNNING") != 0 || !line)
			continue;
		strings_addf(ids, "%s%s", id, strchrnul(typed, '.'));
		TRY(take_nodes(line, nodes));
	}
	return ids->count > before ? NULL : error_new("it is not running, but %s", state);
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
