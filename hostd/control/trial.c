// Finds out what ptrace is allowed here.
#include "hostd/control/trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hostd/kernel/task.h"

enum {
	LONGEST_TRIAL = 10 // seconds, after which a subject that we have left behind ends by itself
};

static int seize(pid_t subject)
{
	return ptrace(PTRACE_SEIZE, subject, NULL, NULL) ? errno : 0;
}

// Yama's rule is about descent, so the subject's sibling stands for an agent.
static int seize_from_sibling(pid_t subject)
{
	int status;
	pid_t sibling = fork();
	if (!sibling)
		_exit(seize(subject));
	if (sibling < 0 || waitpid(sibling, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static int with_subject(int (*attempt)(pid_t subject))
{
	pid_t subject = fork();
	if (subject < 0)
		return errno;
	if (!subject) {
		sleep(LONGEST_TRIAL);
		_exit(0);
	}
	int code = attempt(subject);
	kill(subject, SIGKILL);
	waitpid(subject, NULL, 0);
	return code;
}

static bool is_our_child(pid_t pid)
{
	struct task_stat stat;
	return task_stat(pid, pid, &stat) && stat.parent == getpid();
}

int trial_trace_thread(pid_t pid, pid_t tid)
{
	struct task_status status;
	if (task_status(pid, tid, &status) && status.tracer)
		return is_our_child(status.tracer) ? 0 : EPERM;
	// The kernel guards this file as it guards an attach.
	char call[256];
	if (!task_read(pid, tid, "syscall", call, sizeof(call)) && errno == EPERM)
		return EPERM;
	// No process has the id 0, so any other answer comes from a seccomp filter.
	int code = seize(0);
	return code == ESRCH ? 0 : code;
}

int trial_trace_child(void)
{
	return with_subject(seize);
}

int trial_trace_stranger(void)
{
	return with_subject(seize_from_sibling);
}
