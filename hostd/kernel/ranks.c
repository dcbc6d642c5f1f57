// A process's place in a parallel job.
#include "hostd/kernel/ranks.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/idset.h"
#include "base/strings.h"
#include "hostd/kernel/maps.h"
#include "hostd/kernel/task.h"
#include "protocol/launchers.h"

#define SLURM_INTERACTIVE_STEP "4294967290"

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

static void read_file_of(pid_t pid, const char *file, struct buffer *ret)
{
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/%s", pid, task_find_alive(pid), file);
	error_free(file_read(AT_FDCWD, path, ENVIRONMENT_LIMIT, ret));
}

static bool is_shell(const char *name)
{
	static const char *const names[] = { "sh",  "bash", "dash", "zsh",
					     "ksh", "csh",  "tcsh", "fish" };
	return strings_contain(&(struct strings){ (char **)names, LENGTH(names) }, name);
}

// A shell that has neither a script nor a command among its arguments takes what a person types.
static bool is_interactive_shell(pid_t pid, const char *name)
{
	if (!is_shell(name))
		return false;
	cleanup_buffer struct buffer command = { 0 };
	read_file_of(pid, "cmdline", &command);
	const char *begin = buffer_text(&command);
	const char *end = begin + command.size;
	for (const char *word = begin + strlen(begin) + 1; word < end; word += strlen(word) + 1)
		if (*word != '-')
			return false;
	return true;
}

// Slurm starts the shell of salloc or srun --pty as task 0 of a step. That is no rank, for the
// shell or for the programs that inherit it. Returns the environment of such a shell, if the
// process is one or runs under one with no launcher in between.
static void read_interactive_environment(pid_t pid, struct buffer *ret)
{
	struct task_stat stat;
	for (; pid && task_stat(pid, pid, &stat); pid = stat.parent) {
		if (launcher_is_helper(stat.name))
			return;
		if (is_interactive_shell(pid, stat.name)) {
			read_file_of(pid, "environ", ret);
			return;
		}
	}
}

static bool is_from_interactive_shell(pid_t pid, const char *variable, const char *value)
{
	cleanup_buffer struct buffer environment = { 0 };
	read_interactive_environment(pid, &environment);
	const char *shells_value = find_variable(&environment, variable);
	return shells_value && !strcmp(shells_value, value);
}

// Such a task may have inherited another launcher's variables, but Slurm's own are fresh.
static bool is_task_of_slurm(pid_t pid)
{
	struct task_stat stat;
	char parent[16];
	return task_stat(pid, pid, &stat) && task_name(stat.parent, stat.parent, parent) &&
	       !strcmp(parent, "slurmstepd");
}

// Returns -1 if no launcher has given the process a rank.
static int32_t find_rank(pid_t pid, const struct buffer *environment)
{
	// A launcher that can run within another's job comes before that other.
	static const char *const variables[] = {
		"OMPI_COMM_WORLD_RANK", // Open MPI and Spectrum MPI
		"PMI_RANK",		// MPICH, Intel MPI and MVAPICH
		"PMIX_RANK",
		"PALS_RANKID",	      // Cray's PALS
		"ALPS_APP_PE",	      // Cray's aprun
		"FLUX_TASK_RANK",     // Flux
		"JSM_NAMESPACE_RANK", // LSF's jsrun
		"SLURM_PROCID",
	};
	// Slurm calls a batch script task 0, which is no rank.
	bool is_batch_script = find_variable(environment, "SLURM_JOB_ID") &&
			       !find_variable(environment, "SLURM_STEP_ID");
	array_each(variable, variables, LENGTH(variables)) {
		const char *value = find_variable(environment, *variable);
		uint32_t rank;
		if (!value || !id_parse(value, &rank))
			continue;
		bool is_slurms = starts_with(*variable, "SLURM_");
		if (is_slurms ? is_batch_script : is_task_of_slurm(pid))
			continue;
		if (!is_from_interactive_shell(pid, *variable, value))
			return (int32_t)rank;
	}
	return -1;
}

// Returns a step's name as squeue and sacct show it.
static const char *name_step(const char *id)
{
	if (!id)
		return "batch";
	if (!strcmp(id, SLURM_INTERACTIVE_STEP))
		return "interactive";
	return id;
}

struct job_place ranks_look_up(pid_t pid)
{
	cleanup_buffer struct buffer environment = { 0 };
	read_file_of(pid, "environ", &environment);
	struct job_place place = { .rank = -1 };
	const char *job = find_variable(&environment, "SLURM_JOB_ID");
	const char *step = find_variable(&environment, "SLURM_STEP_ID");
	if (job)
		snprintf(place.job, sizeof(place.job), "%s.%s", job, name_step(step));
	char name[16] = "";
	task_name(pid, pid, name);
	if (!launcher_is_helper(name))
		place.rank = find_rank(pid, &environment);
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

bool ranks_is_wrapper(const char *name)
{
	static const char *const names[] = { "time", "timeout", "slurm_script" };
	return is_shell(name) || ends_with(name, ".sh") ||
	       strings_contain(&(struct strings){ (char **)names, LENGTH(names) }, name);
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
	if (ranks_is_wrapper(process->name))
		return SCORE_WRAPPER;
	array_each(other, found->processes, found->n_processes)
		if ((*other)->pid == stat.parent && are_of_one_task(*other, process) &&
		    !ranks_is_wrapper((*other)->name))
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
