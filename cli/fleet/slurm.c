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

// A line of squeue's. A job array has one for each of its jobs, and a heterogeneous job for each of
// its components.
struct queue_line {
	const char *id;	  // the plain number
	const char *name; // as 4711, 4711_3 in an array, or 4711+1 in a heterogeneous job
	const char *state;
	char *nodes;
};

static bool split_line(char *text, struct queue_line *ret)
{
	ret->id = strsep(&text, " ");
	ret->name = strsep(&text, " ");
	ret->state = strsep(&text, " ");
	ret->nodes = text;
	return ret->nodes;
}

// Asked for one component, squeue lists them all.
static bool is_other_component(const char *typed, const struct queue_line *line)
{
	cleanup_free char *without_step = xstrndup(typed, strcspn(typed, "."));
	return strchr(typed, '+') && strcmp(without_step, line->name) != 0;
}

// A step gets all the nodes of its job.
static struct error *take_job(struct fleet *fleet, const char *typed, struct queue_line *line,
			      struct strings *ids, struct strings *nodes)
{
	// The tasks of every component have the first one's id, and srun wants that id too.
	const char *job = strchr(line->name, '+') ? line->name : line->id;
	const char *step = strchrnul(typed, '.');
	strings_addf(ids, "%.*s%s", (int)strcspn(job, "+"), job, step);
	size_t first_new = nodes->count;
	TRY(take_nodes(line->nodes, nodes));
	for (size_t i = first_new; i < nodes->count; i++)
		fleet_note_job(fleet, nodes->items[i], job);
	return NULL;
}

static struct error *take_jobs(struct fleet *fleet, const char *typed, char *lines,
			       struct strings *ids, struct strings *nodes)
{
	const char *last_state = "not in the queue";
	size_t before = ids->count;
	while (lines) {
		struct queue_line line;
		if (!split_line(strsep(&lines, "\n"), &line) || is_other_component(typed, &line))
			continue;
		last_state = line.state;
		if (!strcmp(line.state, "RUNNING"))
			TRY(take_job(fleet, typed, &line, ids, nodes));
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
	strings_add(&question.command, "--format=%A %i %T %N");
	strings_addf(&question.command, "--jobs=%.*s", (int)strcspn(typed, "."), typed);
	struct error *err = loop_work(fleet->loop, "asking Slurm", ask, &question);
	cleanup_free char *lines = buffer_take(&question.answer);
	strings_clear(&question.command);
	if (!err)
		err = take_jobs(fleet, typed, lines, ids, nodes);
	return error_wrap(err, "job %s", typed);
}

void slurm_note_components(struct fleet *fleet, const struct strings *jobs)
{
	cleanup_strings struct strings distinct = { 0 };
	array_each(job, jobs->items, jobs->count) {
		cleanup_free char *without_step = xstrndup(*job, strcspn(*job, "."));
		if (*without_step)
			strings_add_once(&distinct, without_step);
	}
	array_each(job, distinct.items, distinct.count) {
		cleanup_strings struct strings ids = { 0 };
		cleanup_strings struct strings nodes = { 0 };
		error_free(slurm_find_job(fleet, *job, &ids, &nodes));
	}
}
