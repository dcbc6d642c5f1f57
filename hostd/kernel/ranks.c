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

struct standing ranks_look_up(pid_t pid)
{
	static const char *const names[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
					     "SLURM_PROCID" };
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/environ", pid, task_find_alive(pid));
	cleanup_buffer struct buffer environment = { 0 };
	error_free(file_read(AT_FDCWD, path, ENVIRONMENT_LIMIT, &environment));
	const char *job = find_variable(&environment, "SLURM_JOB_ID"),
		   *step = find_variable(&environment, "SLURM_STEP_ID");
	struct standing standing = { .rank = -1 };
	if (job)
		snprintf(standing.job, sizeof(standing.job), "%s.%s", job, step ?: "batch");
	char name[16] = "";
	task_name(pid, pid, name);
	// Slurm calls a batch script task 0, which is no rank.
	uint32_t rank;
	array_each(each, names, launcher_is_helper(name) ? 0 : LENGTH(names) - (job && !step))
		if (standing.rank < 0 && id_parse(find_variable(&environment, *each) ?: "", &rank))
			standing.rank = (int32_t)rank;
	return standing;
}

enum claim {
	CLAIM_NONE,
	CLAIM_WRAPPER,
	CLAIM_CHILD,
	CLAIM_PROGRAM,
	CLAIM_USES_MPI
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

static enum claim find_claim(const Wire__Reply *found, const Wire__Process *process)
{
	struct task_stat stat;
	if (launcher_is_helper(process->name) || !task_stat(process->pid, process->pid, &stat))
		return CLAIM_NONE;
	cleanup_maps struct maps maps = { 0 };
	error_free(maps_read(process->pid, &maps));
	array_each(mapping, maps.items, maps.count)
		if (launcher_is_mpi_library(mapping->path))
			return CLAIM_USES_MPI;
	if (is_wrapper(process->name))
		return CLAIM_WRAPPER;
	array_each(other, found->processes, found->n_processes)
		if ((*other)->pid == stat.parent && are_of_one_task(*other, process) &&
		    !is_wrapper((*other)->name))
			return CLAIM_CHILD;
	return CLAIM_PROGRAM;
}

// What has no rank counts only in a job that has no ranks here.
void ranks_keep_tasks(Wire__Reply *found)
{
	size_t count = found->n_processes;
	cleanup_free enum claim *claims = xcalloc(count, sizeof(*claims));
	cleanup_free bool *is_task = xcalloc(count, sizeof(*is_task));
	for (size_t i = 0; i < count; i++)
		claims[i] = find_claim(found, found->processes[i]);
	for (size_t i = 0; i < count; i++) {
		const Wire__Process *process = found->processes[i];
		is_task[i] = claims[i] > CLAIM_WRAPPER || (claims[i] && process->rank >= 0);
		for (size_t j = 0; j < count; j++)
			is_task[i] &= are_of_one_task(process, found->processes[j])
					      ? claims[i] >= claims[j]
					      : process->rank >= 0 || found->processes[j]->rank < 0;
	}
	found->n_processes = 0;
	for (size_t i = 0; i < count; i++) {
		if (is_task[i])
			found->processes[found->n_processes++] = found->processes[i];
		else
			message_free(found->processes[i]);
	}
}
