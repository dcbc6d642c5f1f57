// A login host's part in unattended collection.
#include "hostd/slurm/job_steps.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "hostd/slurm/orders.h"
#include "hostd/spool/folder.h"

// An srun that ends sooner than this, while its job runs on, has failed.
#define SHORTEST_LIFE (10 * SECOND)

enum {
	LARGEST_AGENT = 256 << 20,
	LONGEST_LOG = 1 << 20
};

// The step of agents in one job.
struct job_step {
	char *job;
	pid_t srun; // 0 once it has ended
	int64_t started_at;
	unsigned failures; // in a row
	struct job_step *next;
};

static char *agent_path(const struct job_steps *job_steps)
{
	return xasprintf("%s/expsh-hostd", job_steps->folder);
}

static char *log_path(const struct job_steps *job_steps, const struct job_step *step)
{
	return xasprintf("%s/srun-%s.log", job_steps->folder, step->job);
}

static struct error *copy_agent(const struct job_steps *job_steps)
{
	cleanup_free char *path = agent_path(job_steps);
	cleanup_buffer struct buffer code = { 0 };
	cleanup_draft struct draft *draft = NULL;
	TRY(file_read(AT_FDCWD, "/proc/self/exe", LARGEST_AGENT, &code));
	TRY(draft_open(path, true, &draft));
	TRY(error_wrap(file_write_all(draft->fd, buffer_text(&code), code.size), "%s", path));
	fchmod(draft->fd, 0700);
	return draft_publish(draft);
}

struct error *job_steps_set_orders(struct job_steps *job_steps, const Wire__Message *orders,
				   int64_t skew)
{
	if (!job_steps->orders) {
		free(job_steps->folder);
		job_steps->folder = orders_folder(orders->orders->attend);
		TRY(spool_folder_make(job_steps->folder));
		TRY(copy_agent(job_steps));
	}
	message_free(job_steps->orders);
	job_steps->orders = message_copy(orders);
	job_steps->orders->id = 0;
	job_steps->orders->orders->skew = skew;
	job_steps->answers_seen = UINT64_MAX;
	job_steps->is_over = false;
	return NULL;
}

// The step takes none of the job's resources, and goes on when one of its agents ends.
static struct strings make_command(const struct job_steps *job_steps, const Wire__QueuedJob *job)
{
	static const char *const options[] = {
		"srun",		"--overlap",	   "--ntasks-per-node=1",  "--mem=0",
		"--gres=none",	"--cpu-bind=none", "--mpi=none",	   "--job-name=expsh",
		"--input=none", "--wait=0",	   "--kill-on-bad-exit=0", "--no-kill"
	};
	struct strings command = { 0 };
	array_each(option, options, LENGTH(options))
		strings_add(&command, *option);
	const char *plus = strchrnul(job->id, '+');
	strings_addf(&command, "--jobid=%.*s", (int)(plus - job->id), job->id);
	if (*plus)
		strings_addf(&command, "--het-group=%s", plus + 1);
	strings_addf(&command, "--nodes=%u", job->node_count);
	strings_addf(&command, "--ntasks=%u", job->node_count);
	cleanup_free char *absolute = realpath(job_steps->folder, NULL);
	const char *folder = absolute ?: job_steps->folder;
	strings_addf(&command, "%s/expsh-hostd", folder);
	strings_add(&command, "--job");
	strings_add(&command, folder);
	return command;
}

// srun writes to a file, because it must be able to outlive this agent.
static struct error *spawn(const struct strings *command, const char *log, pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
					 0600);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	cleanup_free char **argv = strings_vector(command);
	int code = posix_spawnp(ret, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code ? error_os(code, "cannot run srun") : NULL;
}

static struct job_step *get_step(struct job_steps *job_steps, const char *job)
{
	struct job_step *step = job_steps->steps;
	while (step && strcmp(step->job, job) != 0)
		step = step->next;
	if (!step) {
		step = NEW(struct job_step, .job = xstrdup(job));
		LL_PREPEND(job_steps->steps, step);
	}
	return step;
}

static void warn_of_failure(const struct job_step *step, const char *cause,
			    struct strings *warnings)
{
	strings_addf(warnings,
		     "agents could not be started in job %s: %.*s\n  Only the nodes that a shell "
		     "has reached collect. spool_dir must be a folder that the nodes share, and "
		     "can run programs from.",
		     step->job, (int)strcspn(cause, "\n"), cause);
}

static void start_step(const struct job_steps *job_steps, struct job_step *step,
		       const Wire__QueuedJob *job, struct strings *warnings)
{
	cleanup_free char *log = log_path(job_steps, step);
	if (step->failures == 2) { // one failure may only mean that the job was ending
		cleanup_buffer struct buffer said = { 0 };
		error_free(file_read(AT_FDCWD, log, LONGEST_LOG, &said));
		warn_of_failure(step, buffer_text(&said), warnings);
	}
	step->started_at = clock_now();
	cleanup_strings struct strings command = make_command(job_steps, job);
	cleanup_error struct error *err = spawn(&command, log, &step->srun);
	if (err) {
		step->srun = 0;
		if (!step->failures)
			warn_of_failure(step, err->message, warnings);
		step->failures = MAX(step->failures + 1, 3);
	}
}

static void keep_step_running(struct job_steps *job_steps, const Wire__QueuedJob *job,
			      struct strings *warnings)
{
	struct job_step *step = get_step(job_steps, job->id);
	int64_t backoff = (int64_t)step->failures * step->failures * SECOND;
	if (!step->srun && clock_now() >= step->started_at + backoff)
		start_step(job_steps, step, job, warnings);
}

// Returns whether an srun has ended, as it does when its job ends or is requeued.
static bool reap(struct job_steps *job_steps)
{
	bool has_any_ended = false;
	for (struct job_step *step = job_steps->steps; step; step = step->next) {
		int status = 0;
		if (!step->srun || !waitpid(step->srun, &status, WNOHANG))
			continue;
		step->srun = 0;
		bool has_failed = status && clock_now() < step->started_at + SHORTEST_LIFE;
		step->failures = has_failed ? step->failures + 1 : 0;
		has_any_ended = true;
	}
	return has_any_ended;
}

// Fills in the ids that the jobs' tasks have, and writes the orders if that has changed them.
static struct error *update_orders(struct job_steps *job_steps, struct job_query **queries)
{
	cleanup_message Wire__Message *orders = message_copy(job_steps->orders);
	const Wire__Adopt *adopt = orders->orders->adopt;
	for (size_t i = 0; i < adopt->n_adoptions; i++) {
		Wire__Find *find = adopt->adoptions[i]->find;
		const Wire__Reply *answer = queries[i]->answer;
		cleanup_strings struct strings ids = { 0 };
		strings_addf(&ids, "%.*s", (int)strcspn(find->jobs, "+"), find->jobs);
		array_each(job, answer->jobs, answer->n_jobs)
			strings_addf(&ids, "%.*s", (int)strcspn((*job)->id, "+"), (*job)->id);
		free(find->jobs);
		find->jobs = strings_join(&ids, ",");
	}
	if (message_equal(orders, job_steps->written))
		return NULL;
	TRY(orders_write(job_steps->folder, orders));
	message_free(job_steps->written);
	job_steps->written = take_ptr(orders);
	return NULL;
}

// `queries` has one for each adoption, with an answer that is no error.
static void act_on_answers(struct job_steps *job_steps, struct job_query **queries, size_t count,
			   struct strings *warnings)
{
	job_steps->is_over = true;
	array_each(query, queries, count)
		job_steps->is_over &= !(*query)->answer->n_jobs;
	if (job_steps->is_over) {
		orders_remove(job_steps->folder);
		message_free(take_ptr(job_steps->written));
		return;
	}
	cleanup_error struct error *err = update_orders(job_steps, queries);
	if (err) {
		strings_addf(warnings, "the job's agents cannot be given their orders: %s",
			     err->message);
		return;
	}
	array_each(query, queries, count)
		array_each(job, (*query)->answer->jobs, (*query)->answer->n_jobs)
			if (!strcmp((*job)->state, "RUNNING"))
				keep_step_running(job_steps, *job, warnings);
}

void job_steps_work(struct job_steps *job_steps, struct job_query **queries,
		    struct strings *warnings)
{
	bool has_news = reap(job_steps);
	if (!job_steps->orders || job_steps->is_over)
		return;
	const Wire__Adopt *adopt = job_steps->orders->orders->adopt;
	cleanup_free struct job_query **own = xcalloc(adopt->n_adoptions, sizeof(*own));
	uint64_t answers = 0;
	bool are_all_known = true;
	for (size_t i = 0; i < adopt->n_adoptions; i++) {
		own[i] = queue_want(queries, BODY(Queue, queue, .is_paced = !has_news,
						  .job = adopt->adoptions[i]->find->jobs));
		answers += own[i]->answer_count;
		are_all_known &= own[i]->answer && !own[i]->answer->error;
	}
	if (!are_all_known || answers == job_steps->answers_seen)
		return;
	job_steps->answers_seen = answers;
	act_on_answers(job_steps, own, adopt->n_adoptions, warnings);
}

void job_steps_clear(struct job_steps *job_steps, bool ends_agents)
{
	ends_agents &= job_steps->folder != NULL;
	struct job_step *step, *next;
	LL_FOREACH_SAFE(job_steps->steps, step, next) {
		cleanup_free char *log = log_path(job_steps, step);
		if (ends_agents)
			unlink(log);
		free(step->job);
		free(step);
	}
	if (ends_agents) {
		cleanup_free char *agent = agent_path(job_steps);
		orders_remove(job_steps->folder);
		unlink(agent);
		rmdir(job_steps->folder);
	}
	message_free(job_steps->orders);
	message_free(job_steps->written);
	free(job_steps->folder);
	*job_steps = (struct job_steps){ 0 };
}
