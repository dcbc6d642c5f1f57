// Finding and describing the processes of this host.
#include "hostd/kernel/find.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/selection.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/ranks.h"
#include "hostd/kernel/task.h"
#include "hostd/kernel/users.h"
#include "protocol/launchers.h"

enum {
	COMMAND_LIMIT = 4096
};

static char *read_command(pid_t pid)
{
	cleanup_buffer struct buffer words = { 0 };
	cleanup_free char *path = xasprintf("/proc/%d/task/%d/cmdline", pid, task_find_alive(pid));
	error_free(file_read(AT_FDCWD, path, COMMAND_LIMIT, &words));
	size_t length = MIN(words.size, COMMAND_LIMIT);
	char *command = xmemdup(buffer_text(&words), length + 1);
	for (size_t i = 0; i < length; i++)
		if (!command[i])
			command[i] = ' ';
	while (length && command[length - 1] == ' ')
		length--;
	command[length] = '\0';
	return command;
}

Wire__Process *find_describe(pid_t pid)
{
	struct task_stat stat;
	struct task_status status;
	if (!task_stat(pid, pid, &stat) || !task_status(pid, pid, &status))
		return NULL;
	cleanup_error struct error *err = access_check(pid);
	struct job_place place = ranks_look_up(pid);
	return NEW_BODY(Process, process, .pid = pid, .start = stat.start,
			.name = xstrdup(stat.name), .command = read_command(pid),
			.user = users_name(status.uid), .threads = stat.threads, .rank = place.rank,
			.job = xstrdup(place.job), .refusal = err ? xstrdup(err->message) : NULL);
}

static void match_path(const Wire__Find *request, const char *path, struct strings *matched)
{
	array_each(glob, request->names, request->n_names) {
		const char *name = strchr(*glob, '/') ? path : path_base(path);
		if (*path && (!strcmp(*glob, name) || !fnmatch(*glob, name, 0)))
			strings_add_once(matched, *glob);
	}
}

// A program is known by its file's name, by the name it was started under, and by the kernel's.
static void match_names(const Wire__Find *request, pid_t pid, const struct task_stat *stat,
			struct strings *matched)
{
	match_path(request, stat->name, matched);
	char text[PATH_MAX];
	pid_t tid = task_find_alive(pid);
	task_read(pid, tid, "cmdline", text, sizeof(text));
	match_path(request, text, matched);
	cleanup_free char *link = xasprintf("/proc/%d/task/%d/exe", pid, tid);
	ssize_t length = readlink(link, text, sizeof(text) - 1);
	text[MAX(length, 0)] = '\0';
	if (ends_with(text, " (deleted)"))
		*strrchr(text, ' ') = '\0';
	match_path(request, text, matched);
}

// The processes that this agent descends from, itself included.
struct lineage {
	struct idset all;
	struct idset vital;  // those that carry its connection: sshd, and parts of expsh
	struct idset shells; // those that are expsh itself
};

static void trace_lineage(struct lineage *lineage)
{
	struct task_stat stat;
	for (pid_t pid = getpid(); pid && task_stat(pid, pid, &stat); pid = stat.parent) {
		idset_add(&lineage->all, pid, pid);
		if (starts_with(stat.name, "sshd") || starts_with(stat.name, "expsh"))
			idset_add(&lineage->vital, pid, pid);
		if (!strcmp(stat.name, "expsh"))
			idset_add(&lineage->shells, pid, pid);
	}
}

// Whether stopping the process could cut the agent off from the shell.
static bool is_vital(const struct lineage *lineage, pid_t pid, const struct task_stat *stat)
{
	return idset_contains(&lineage->vital, pid) || stat->parent == getpid() ||
	       (idset_contains(&lineage->shells, stat->parent) && !strcmp(stat->name, "ssh"));
}

// Whether the process is an agent or runs under one. An agent that Slurm has started is in the job,
// but is none of its tasks. A program that the tracer has launched counts as the user's.
static bool is_of_an_agent(pid_t pid)
{
	struct task_stat stat;
	for (; pid && task_stat(pid, pid, &stat); pid = stat.parent) {
		if (!strcmp(stat.name, "expsh-hostd"))
			return true;
		if (!strcmp(stat.name, "expsh-tracer"))
			return false;
	}
	return false;
}

static bool is_wanted(const Wire__Find *request, const struct lineage *lineage, pid_t pid,
		      const struct task_stat *stat, struct strings *matched)
{
	bool ours = is_vital(lineage, pid, stat) || idset_contains(&lineage->all, pid) ||
		    starts_with(stat->name, "expsh-");
	if (*request->jobs &&
	    (ours || !launcher_job_is_among(request->jobs, ranks_look_up(pid).job) ||
	     is_of_an_agent(pid)))
		return false;
	if (request->n_names) {
		if (!ours)
			match_names(request, pid, stat, matched);
		return matched->count > 0;
	}
	if (*request->pids)
		return true;
	struct task_status status;
	return !ours && task_status(pid, pid, &status) && (!geteuid() || status.uid == geteuid());
}

struct error *find_processes(const Wire__Find *request, Wire__Reply *reply)
{
	cleanup_selection struct selection wanted = { 0 };
	TRY(selection_decode(request->pids, &wanted));
	struct lineage lineage = { 0 };
	trace_lineage(&lineage);

	cleanup_free pid_t *pids = NULL;
	size_t count = task_list(0, &pids);
	array_each(pid, pids, count) {
		struct task_stat stat;
		cleanup_strings struct strings matched = { 0 };
		if (!selection_matches(&wanted, *pid, -1, "") || !task_stat(*pid, *pid, &stat))
			continue;
		// A process whose first thread has ended looks like a zombie, but may still run.
		bool has_ended = stat.state == 'Z' && !task_process_runs(*pid, stat.start);
		if (stat.is_kernel || has_ended ||
		    !is_wanted(request, &lineage, *pid, &stat, &matched))
			continue;
		Wire__Process *process = find_describe(*pid);
		if (!process)
			continue;
		array_each(name, matched.items, matched.count)
			array_push(process->matched, process->n_matched, xstrdup(*name));
		if (is_vital(&lineage, *pid, &stat)) {
			free(process->refusal);
			process->refusal =
				xasprintf("cannot attach to pid %d: it is part of expsh or "
					  "of its connection",
					  *pid);
		}
		array_push(reply->processes, reply->n_processes, process);
	}
	if (request->only_tasks)
		ranks_keep_tasks(reply);
	idset_clear(&lineage.all);
	idset_clear(&lineage.vital);
	idset_clear(&lineage.shells);
	return NULL;
}
