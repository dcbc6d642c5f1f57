// Attaches to processes without being told of each.
#include "hostd/agent/adoption.h"

#include <fcntl.h>

#include "base/file.h"
#include "hostd/agent/attach.h"
#include "hostd/agent/session.h"
#include "hostd/agent/unattended.h"
#include "hostd/kernel/find.h"
#include "hostd/kernel/ranks.h"
#include "hostd/kernel/task.h"
#include "protocol/launchers.h"

#define SCAN_INTERVAL (50 * MILLISECOND)
// A task passes through programs such as env and taskset on its way to its own.
#define SETTLING_TIME (10 * MILLISECOND)
// A process that has kept its name for this long is not looked at again, unless it is a wrapper.
#define YOUTH (10 * SECOND)

// One of the host's processes, which may be or become a task.
struct candidate {
	pid_t pid;
	uint64_t start;
	char name[64];
	int64_t named_at; // when it was born, or was seen to have a new name
	int64_t next_look;
	bool is_taken; // the experiment has had it
	bool is_listed;
	UT_hash_handle hh;
};

struct adopter {
	Wire__Adopt *wanted;
	struct candidate *candidates;
	long last_pid; // that the kernel had given out at the last scan
	int64_t next_scan;
	bool has_host; // the host itself has been adopted
};

void adoption_end(struct session *session)
{
	struct adopter *adopter = take_ptr(session->adopter);
	if (!adopter)
		return;
	hash_free(adopter->candidates, free);
	message_free(adopter->wanted);
	free(adopter);
}

void adoption_set(struct session *session, const Wire__Adopt *request)
{
	if (!request->n_adoptions) {
		adoption_end(session);
		return;
	}
	if (!session->adopter)
		session->adopter = NEW(struct adopter, 0);
	struct adopter *adopter = session->adopter;
	message_free(adopter->wanted);
	adopter->wanted = message_copy(request);
	adopter->next_scan = 0;
	hash_each(candidate, adopter->candidates)
		candidate->next_look = 0;
}

// Returns whether the process is attached. `model` is all that is wanted of it but its identity.
static bool adopt(struct agent *agent, struct session *session, const Wire__Adopted *adopted,
		  const Wire__Configure *model)
{
	uint32_t experiment = session->experiment;
	pid_t pid = adopted->process->pid;
	Wire__Configure wanted = *model;
	wanted.process = ADOPTED_PROCESS | (uint32_t)pid;
	wanted.pid = pid;
	wanted.start = adopted->process->start;
	wanted.joins = true;
	namer_send(agent->namer,
		   MESSAGE(ADOPTED, adopted, (Wire__Adopted *)adopted, .experiment = experiment));
	attach_configure(agent, MESSAGE(CONFIGURE, configure, &wanted, .experiment = experiment));
	if (session_find_process(agent, experiment, pid))
		return true;
	namer_send(agent->namer, MESSAGE(ENDED, ended, BODY(Ended, ended, .pid = pid, .status = -1),
					 .experiment = experiment));
	return false;
}

void adoption_take_child(struct agent *agent, struct session *session, const struct process *parent,
			 const Wire__Process *child)
{
	const Wire__Configure *parents = parent->wanted;
	cleanup_message Wire__Configure *model = NEW_BODY(
		Configure, configure, .origin = parents->origin, .nostop = parents->nostop,
		.nopatch = parents->nopatch, .hooking = parents->hooking,
		.trusts_seccomp = parents->trusts_seccomp, .launched = true, .is_newborn = true);
	array_each(each, parents->collections, parents->n_collections) {
		const Wire__Collection *collection = *each;
		if (collection->n_rules == 1 && collection->rules[0]->on &&
		    !*collection->rules[0]->threads)
			array_push(model->collections, model->n_collections,
				   message_copy(collection));
	}
	Wire__Adopted *adopted =
		BODY(Adopted, adopted, .process = (Wire__Process *)child, .parent = parent->pid);
	if (!adopt(agent, session, adopted, model))
		attach_let_child_go(agent, session->experiment, child->pid);
}

static int64_t age_of(uint64_t start)
{
	uint64_t now = task_ticks_now();
	return (int64_t)(now - MIN(start, now)) * (SECOND / sysconf(_SC_CLK_TCK));
}

// Whether all that the process has done is yet to be counted. An earlier agent may have seen some.
static bool counts_from_birth(const struct agent *agent, const struct session *session,
			      const Wire__Adoption *adoption, const Wire__Process *task)
{
	int64_t age = age_of(task->start);
	const struct unattended *unattended = unattended_find(agent, session->experiment);
	if (unattended && clock_read(CLOCK_REALTIME) - age < unattended->predecessor_end)
		return false;
	return journal_time(&session->journal, clock_now() - age) >= adoption->since;
}

static bool is_excepted(const struct adopter *adopter, pid_t pid)
{
	array_each(except, adopter->wanted->except, adopter->wanted->n_except)
		if (*except == pid)
			return true;
	return false;
}

static struct candidate *find_candidate(const struct adopter *adopter, pid_t pid)
{
	struct candidate *candidate;
	HASH_FIND_INT(adopter->candidates, &pid, candidate);
	return candidate;
}

static bool is_ready(const struct candidate *candidate, const Wire__Adoption *adoption,
		     const Wire__Process *task)
{
	if (!candidate || candidate->is_taken || strcmp(candidate->name, task->name) != 0)
		return false;
	if (clock_now() < candidate->named_at + SETTLING_TIME)
		return false;
	return adoption->find->n_names || !ranks_is_wrapper(task->name);
}

static bool has_rank(const Wire__Adoption *adoption, int64_t rank)
{
	for (size_t i = 0; i + 1 < adoption->n_ranks; i += 2)
		if (rank >= adoption->ranks[i] && rank <= adoption->ranks[i + 1])
			return true;
	return !adoption->n_ranks;
}

static void adopt_tasks(struct agent *agent, struct session *session,
			const Wire__Adoption *adoption)
{
	cleanup_message Wire__Reply *found = NEW_BODY(Reply, reply);
	error_free(find_processes(adoption->find, found));
	array_each(each, found->processes, found->n_processes) {
		Wire__Process *task = *each;
		struct candidate *candidate = find_candidate(session->adopter, task->pid);
		if (!is_ready(candidate, adoption, task) || !has_rank(adoption, task->rank))
			continue;
		candidate->is_taken = true;
		if (session_find_process(agent, session->experiment, task->pid) ||
		    is_excepted(session->adopter, task->pid))
			continue;
		if (task->refusal) {
			cleanup_free char *text =
				xasprintf("a task is left out: %s", task->refusal);
			if (task_process_runs(task->pid, task->start))
				session_notify(agent, session->experiment, text);
			continue;
		}
		Wire__Configure model = *adoption->for_task;
		model.is_newborn = counts_from_birth(agent, session, adoption, task);
		adopt(agent, session, BODY(Adopted, adopted, .process = task), &model);
	}
}

static void adopt_host(struct agent *agent, struct session *session)
{
	struct adopter *adopter = session->adopter;
	if (adopter->has_host || session_find_process(agent, session->experiment, 0) ||
	    is_excepted(adopter, 0))
		return;
	array_each(adoption, adopter->wanted->adoptions, adopter->wanted->n_adoptions) {
		if (!(*adoption)->for_host)
			continue;
		adopter->has_host = true;
		adopt(agent, session, BODY(Adopted, adopted, .process = BODY(Process, process)),
		      (*adoption)->for_host);
		return;
	}
}

static long read_last_pid(void)
{
	cleanup_buffer struct buffer load = { 0 };
	error_free(file_read(AT_FDCWD, "/proc/loadavg", BUFSIZ, &load));
	const char *last_word = strrchr(buffer_text(&load), ' ');
	return last_word ? strtol(last_word, NULL, 10) : 0;
}

// Brings the table up to date with /proc, if any process may have been born since the last time.
static void list_candidates(struct adopter *adopter)
{
	long last_pid = read_last_pid();
	if (last_pid && last_pid == adopter->last_pid)
		return;
	adopter->last_pid = last_pid;
	cleanup_free pid_t *pids = NULL;
	size_t count = task_list(0, &pids);
	array_each(pid, pids, count) {
		struct candidate *candidate = find_candidate(adopter, *pid);
		if (!candidate) {
			candidate = NEW(struct candidate, .pid = *pid);
			HASH_ADD_INT(adopter->candidates, pid, candidate);
		}
		candidate->is_listed = true;
	}
	hash_each(candidate, adopter->candidates) {
		if (!candidate->is_listed) {
			HASH_DEL(adopter->candidates, candidate);
			free(candidate);
			continue;
		}
		candidate->is_listed = false;
	}
}

static bool is_in_a_job(const struct adopter *adopter, pid_t pid)
{
	struct job_place place = ranks_look_up(pid);
	array_each(adoption, adopter->wanted->adoptions, adopter->wanted->n_adoptions)
		if (launcher_job_is_among((*adoption)->find->jobs, place.job))
			return true;
	return false;
}

// The tracer reports the execs of launched processes only.
static void report_new_name(struct agent *agent, const struct session *session, pid_t pid)
{
	const struct process *process = session_find_process(agent, session->experiment, pid);
	if (!process || process->wanted->launched)
		return;
	cleanup_message Wire__Process *now = find_describe(pid);
	if (now)
		namer_send(agent->namer,
			   MESSAGE(REPLACED, replaced, now, .experiment = session->experiment));
}

// Looks at a candidate ever more rarely while it keeps its name. Returns whether it may be a new
// task.
static bool look_at(struct agent *agent, const struct session *session, struct candidate *candidate)
{
	int64_t now = clock_now();
	struct task_stat stat;
	if (!task_stat(candidate->pid, candidate->pid, &stat) || stat.is_kernel) {
		candidate->next_look = NEVER;
		return false;
	}
	bool is_new = candidate->start != stat.start || !*candidate->name;
	if (is_new || strcmp(candidate->name, stat.name) != 0) {
		candidate->is_taken &= !is_new;
		candidate->start = stat.start;
		candidate->named_at = is_new ? now - age_of(stat.start) : now;
		memcpy(candidate->name, stat.name, sizeof(stat.name));
		if (candidate->is_taken)
			report_new_name(agent, session, candidate->pid);
	}
	int64_t quiet = now - candidate->named_at;
	candidate->next_look = quiet > YOUTH ? NEVER : now + MAX(quiet, SETTLING_TIME);
	// Either of these may exec the task's program at any time.
	if (launcher_is_helper(stat.name)) {
		candidate->next_look = now + MIN(MAX(quiet, SETTLING_TIME), SCAN_INTERVAL);
		return false;
	}
	if (candidate->is_taken || !is_in_a_job(session->adopter, candidate->pid))
		return false;
	if (ranks_is_wrapper(stat.name)) {
		candidate->next_look = now + SCAN_INTERVAL;
		return quiet < 2 * SCAN_INTERVAL; // only -n could ask for it
	}
	return quiet >= SETTLING_TIME;
}

int64_t adoption_work(struct agent *agent, struct session *session)
{
	struct adopter *adopter = session->adopter;
	if (!adopter)
		return NEVER;
	if (clock_now() < adopter->next_scan)
		return adopter->next_scan;
	adopt_host(agent, session);
	list_candidates(adopter);
	bool has_news = false;
	adopter->next_scan = clock_now() + SCAN_INTERVAL;
	hash_each(candidate, adopter->candidates) {
		if (clock_now() >= candidate->next_look)
			has_news |= look_at(agent, session, candidate);
		adopter->next_scan = MIN(adopter->next_scan, candidate->next_look);
	}
	if (has_news)
		array_each(adoption, adopter->wanted->adoptions, adopter->wanted->n_adoptions)
			adopt_tasks(agent, session, *adoption);
	adopter->next_scan = MAX(adopter->next_scan, clock_now() + SETTLING_TIME);
	return adopter->next_scan;
}
