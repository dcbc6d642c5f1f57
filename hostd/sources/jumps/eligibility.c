// What rules jumps out before anything is tried.
#include <sys/stat.h>

#include "hostd/control/trial.h"
#include "hostd/kernel/task.h"
#include "hostd/sources/jumps/state.h"

static bool is_in_our_namespace(pid_t tid, const char *kind)
{
	cleanup_free char *ours = xasprintf("/proc/self/ns/%s", kind);
	cleanup_free char *theirs = xasprintf("/proc/%d/ns/%s", tid, kind);
	struct stat a, b;
	// A kernel without such namespaces has no such files.
	return stat(ours, &a) != 0 || (stat(theirs, &b) == 0 && a.st_ino == b.st_ino);
}

static bool has_shadow_stack(pid_t pid, pid_t tid)
{
	char text[8192];
	if (!task_read(pid, tid, "status", text, sizeof(text)))
		return false;
	const char *features = strstr(text, "Thread_features:");
	return features && memmem(features, strcspn(features, "\n"), "shstk", strlen("shstk"));
}

struct error *eligibility_check(const struct process *process, bool needs_tracing)
{
	const Wire__Configure *wanted = process->wanted;
	pid_t tid = task_find_alive(process->pid);
	if (wanted->nopatch)
		return error_new("-v nopatch forbids jumps");
	if (wanted->nostop)
		return error_new("-v nostop forbids jumps");
	if (wanted->hooking > WIRE__HOOKING__JUMP)
		return error_new("the parameter hooks rules jumps out");
	if (!is_in_our_namespace(tid, "ipc") || !is_in_our_namespace(tid, "pid"))
		return error_new("it is in another container than the agent");
	if (space_has_go(&process->space))
		return error_new("Go's stacks are too small for hooks");
	if (has_shadow_stack(process->pid, tid))
		return error_new("it uses shadow stacks");
	if (needs_tracing && trial_trace_thread(process->pid, tid))
		return error_new("it cannot be traced");
	return NULL;
}
