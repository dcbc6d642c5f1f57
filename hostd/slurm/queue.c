// Asks Slurm's squeue about jobs.
#include "hostd/slurm/queue.h"

#include <sys/wait.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/strings.h"

#define PATIENCE (60 * SECOND)
#define POLL_INTERVAL (5 * MILLISECOND)
#define SHORTEST_PAUSE SECOND
// A job's first moments are not sampled until its start is noticed. Nothing depends on its end.
#define LONGEST_PAUSE_IF_PENDING (10 * SECOND)
#define LONGEST_PAUSE (60 * SECOND)

enum {
	QUIET_TIME_A_PAUSE = 20,
	COMMAND_NOT_FOUND = 127
};

struct job_query *queue_want(struct job_query **queries, const Wire__Queue *question)
{
	struct job_query *query = *queries;
	while (query && (strcmp(query->question->job, question->job) != 0 ||
			 query->question->srun != question->srun))
		query = query->next;
	if (!query) {
		query = NEW(struct job_query, .question = message_copy(question));
		LL_PREPEND(*queries, query);
	}
	query->is_wanted = true;
	if (!question->is_paced) {
		query->pause = 0;
		query->changed_at = clock_now();
	}
	return query;
}

static void add_job(const char *line, const char *job, Wire__Reply *ret)
{
	char id[32], name[256], state[32], count[16];
	int nodes_offset = 0;
	if (sscanf(line, "%31s %255s %31s %15s %n", id, name, state, count, &nodes_offset) != 4)
		return;
	// Asked for one component, squeue lists them all.
	if (strchr(job, '+') && strcmp(job, name) != 0)
		return;
	array_push(ret->jobs, ret->n_jobs,
		   NEW_BODY(QueuedJob, queued_job, .id = xstrdup(strchr(name, '+') ? name : id),
			    .state = xstrdup(state), .nodes = xstrdup(line + nodes_offset),
			    .node_count = strtoul(count, NULL, 10)));
}

void queue_parse(const char *output, const char *job, Wire__Reply *ret)
{
	cleanup_free char *lines = xstrdup(output);
	for (char *rest = lines; rest;)
		add_job(strsep(&rest, "\n"), job, ret);
}

// Slurm notes the session and the host from which each allocation was asked for.
static void parse_allocations(const char *output, pid_t srun, Wire__Reply *ret)
{
	char hostname[HOST_NAME_MAX + 1] = "";
	gethostname(hostname, sizeof(hostname));
	cleanup_free char *origin =
		xasprintf("%d %.*s", getsid(srun), (int)strcspn(hostname, "."), hostname);
	cleanup_free char *lines = xstrdup(output);
	for (char *rest = lines; rest;) {
		char id[32], session[32], host[HOST_NAME_MAX + 1];
		if (sscanf(strsep(&rest, "\n"), "%31s %31s %64[^. ]", id, session, host) != 3)
			continue;
		cleanup_free char *its_origin = xasprintf("%s %s", session, host);
		if (!strcmp(its_origin, origin))
			array_push(ret->jobs, ret->n_jobs,
				   NEW_BODY(QueuedJob, queued_job, .id = xstrdup(id)));
	}
}

static struct error *start_squeue(struct job_query *query)
{
	const char *job = query->question->job;
	if (job[strspn(job, "0123456789_+")])
		return error_new("'%s' is no job", job);
	cleanup_free char *command = NULL;
	if (query->question->srun)
		command = xasprintf("exec squeue --noheader --user=%u "
				    "--Format=JobID:32,AllocSID:32,AllocNodes:64",
				    geteuid());
	else
		command = xasprintf(
			"exec squeue --noheader --format='%%A %%i %%T %%D %%N' --jobs=%s", job);
	return error_wrap(child_start(&query->squeue, command), "squeue");
}

static struct error *read_answer(struct job_query *query, bool has_ended, Wire__Reply *ret)
{
	int status = child_end(&query->squeue);
	const char *output = buffer_text(&query->squeue.output);
	const char *errors = buffer_text(&query->squeue.errors);
	if (!has_ended)
		return error_new("squeue does not answer");
	if (WIFEXITED(status) && WEXITSTATUS(status) == COMMAND_NOT_FOUND)
		return error_new("-j needs Slurm's commands, and squeue is not in the PATH\n"
				 "  JOB@HOST asks Slurm on another host.");
	// This is how squeue says that a job has ended long ago, or has never been.
	if (strstr(errors, "Invalid job id"))
		return NULL;
	if (status)
		return error_new("squeue failed: %.*s", (int)strcspn(errors, "\n"), errors);
	if (query->question->srun)
		parse_allocations(output, query->question->srun, ret);
	else
		queue_parse(output, query->question->job, ret);
	return NULL;
}

static int64_t choose_pause(const struct job_query *query)
{
	if (query->answer->error)
		return MIN(2 * MAX(query->pause, SHORTEST_PAUSE), LONGEST_PAUSE);
	int64_t longest = LONGEST_PAUSE;
	array_each(job, query->answer->jobs, query->answer->n_jobs)
		if (!(*job)->state || strcmp((*job)->state, "RUNNING") != 0)
			longest = LONGEST_PAUSE_IF_PENDING;
	int64_t pause = (clock_now() - query->changed_at) / QUIET_TIME_A_PAUSE;
	return MIN(MAX(pause, SHORTEST_PAUSE), longest);
}

// Takes over the answer and the error.
static void set_answer(struct job_query *query, Wire__Reply *answer, struct error *err)
{
	if (err)
		answer->error = xstrdup(err->message);
	error_free(err);
	if (!message_equal(answer, query->answer))
		query->changed_at = clock_now();
	message_free(query->answer);
	query->answer = answer;
	query->answer_count++;
	query->is_wanted = false;
	query->pause = choose_pause(query);
}

bool queue_work(struct job_query *query, int64_t *wake)
{
	int64_t now = clock_now();
	if (!query->squeue.pid) {
		if (!query->is_wanted)
			return false;
		if (now < query->asked_at + query->pause) {
			*wake = MIN(*wake, query->asked_at + query->pause);
			return false;
		}
		query->asked_at = now;
		struct error *err = start_squeue(query);
		if (err) {
			set_answer(query, NEW_BODY(Reply, reply), err);
			return true;
		}
	}
	bool has_ended = child_poll(&query->squeue);
	if (!has_ended && now < query->asked_at + PATIENCE) {
		*wake = MIN(*wake, now + POLL_INTERVAL);
		return false;
	}
	Wire__Reply *answer = NEW_BODY(Reply, reply);
	set_answer(query, answer, read_answer(query, has_ended, answer));
	return true;
}

void queue_clear(struct job_query **queries)
{
	struct job_query *query, *next;
	LL_FOREACH_SAFE(*queries, query, next) {
		child_clear(&query->squeue);
		message_free(query->question);
		message_free(query->answer);
		free(query->requests);
		free(query);
	}
	*queries = NULL;
}
