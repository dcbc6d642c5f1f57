// A process's place in a parallel job.
#include "hostd/kernel/ranks.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/idset.h"
#include "base/strings.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/task.h"
#include "protocol/launchers.h"

enum {
	ENVIRONMENT_LIMIT = 8 << 20
};

static const char *find_variable(const struct buffer *environment, const char *name)
{
	const char *begin = buffer_text(environment);
	for (const char *item = begin; item < begin + environment->size; item += strlen(item) + 1)
		if (starts_with(item, name) && item[strlen(name)] == '=')
			return item + strlen(name) + 1;
	return NULL;
}

// Returns -1 if the variable is not set to a number.
static int32_t find_rank(const struct buffer *environment, const char *name)
{
	const char *value = find_variable(environment, name);
	uint32_t rank;
	return value && id_parse(value, &rank) ? (int32_t)rank : -1;
}

struct job_place ranks_look_up(pid_t pid)
{
	static const char *const mpi_variables[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK",
						     "PMIX_RANK" };
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/environ", pid, task_find_alive(pid));
	cleanup_buffer struct buffer environment = { 0 };
	error_free(file_read(AT_FDCWD, path, ENVIRONMENT_LIMIT, &environment));
	const char *job = find_variable(&environment, "SLURM_JOB_ID");
	const char *step = find_variable(&environment, "SLURM_STEP_ID");
	struct job_place place = { .rank = -1 };
	if (job)
		snprintf(place.job, sizeof(place.job), "%s.%s", job, step ?: "batch");
	char name[16] = "";
	task_name(pid, pid, name);
	if (launcher_is_helper(name))
		return place;
	array_each(variable, mpi_variables, LENGTH(mpi_variables)) {
		place.rank = find_rank(&environment, *variable);
		if (place.rank >= 0)
			return place;
	}
	// Slurm calls a batch script task 0, which is no rank.
	bool is_batch_script = job && !step;
	if (!is_batch_script)
		place.rank = find_rank(&environment, "SLURM_PROCID");
	return place;
}

// How likely a process is to be the one that does its rank's work. The highest score wins.
enum {
	SCORE_NONE = 0, // a launcher's helper, or a process that has gone
	SCORE_WRAPPER = 1,
	SCORE_CHILD = 2, // of a program with the same rank
	SCORE_PROGRAM = 3,
	SCORE_USES_MPI = 4,
};

static bool is_wrapper(const char *name)
{
	static const char *const names[] = { "sh",  "bash", "dash", "zsh",     "ksh",
					     "csh", "tcsh", "time", "timeout", "slurm_script" };
	return strings_contain(&(struct strings){ (char **)names, LENGTH(names) }, name) ||
	       ends_with(name, ".sh");
}

static bool are_of_one_task(const Wire__Process *a, const Wire__Process *b)
{
	return a->rank == b->rank && !strcmp(a->job, b->job);
}

static int find_score(const Wire__Reply *found, const Wire__Process *process)
{
	struct task_stat stat;
	if (launcher_is_helper(process->name) || !task_stat(process->pid, process->pid, &stat))
		return SCORE_NONE;
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(process->pid, &maps));
	array_each(mapping, maps.items, maps.count)
		if (launcher_is_mpi_library(mapping->path))
			return SCORE_USES_MPI;
	if (is_wrapper(process->name))
		return SCORE_WRAPPER;
	array_each(other, found->processes, found->n_processes)
		if ((*other)->pid == stat.parent && are_of_one_task(*other, process) &&
		    !is_wrapper((*other)->name))
			return SCORE_CHILD;
	return SCORE_PROGRAM;
}

static bool is_task(const Wire__Reply *found, const int *scores, size_t index)
{
	const Wire__Process *process = found->processes[index];
	bool has_rank = process->rank >= 0;
	if (scores[index] == SCORE_NONE || (scores[index] == SCORE_WRAPPER && !has_rank))
		return false;
	for (size_t i = 0; i < found->n_processes; i++) {
		const Wire__Process *other = found->processes[i];
		if (are_of_one_task(process, other) && scores[i] > scores[index])
			return false;
		// A process without a rank counts only if no other has one.
		if (!has_rank && other->rank >= 0)
			return false;
	}
	return true;
}

void ranks_keep_tasks(Wire__Reply *found)
{
	size_t count = found->n_processes;
	cleanup_free int *scores = xcalloc(count, sizeof(*scores));
	for (size_t i = 0; i < count; i++)
		scores[i] = find_score(found, found->processes[i]);
	cleanup_free bool *keeps = xcalloc(count, sizeof(*keeps));
	for (size_t i = 0; i < count; i++)
		keeps[i] = is_task(found, scores, i);

	found->n_processes = 0;
	for (size_t i = 0; i < count; i++) {
		if (keeps[i])
			found->processes[found->n_processes++] = found->processes[i];
		else
			message_free(found->processes[i]);
	}
}
