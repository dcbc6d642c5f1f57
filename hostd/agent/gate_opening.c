// Takes a launched rank through its gate.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "hostd/agent/gate.h"
#include "hostd/control/trial.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/task.h"

#define CONSENT_TIME (5 * SECOND)
#define LONGEST_WAIT (120 * SECOND)

enum {
	// A process ignores it by default, so one that comes too late does no harm.
	OPENING_SIGNAL = SIGURG,
	STATUS_NOT_FOUND = 127
};

static bool is_sleeping(pid_t pid, pid_t sleeper)
{
	struct task_stat stat;
	return sleeper > 0 && task_stat(sleeper, sleeper, &stat) && stat.parent == pid;
}

void gate_get_consent(pid_t pid, pid_t sleeper)
{
	if (access_ptrace_scope() != YAMA_DESCENDANTS || !trial_trace_thread(pid, pid) ||
	    !is_sleeping(pid, sleeper))
		return;
	cleanup_free char *path = xasprintf("/proc/%d/fd/%d", sleeper, STDOUT_FILENO);
	int output = open(path, O_WRONLY | O_CLOEXEC);
	if (output < 0)
		return;
	dprintf(output, "%d\n", getpid());
	close(output);
	kill(sleeper, SIGKILL);
	int64_t deadline = clock_now() + CONSENT_TIME;
	while (trial_trace_thread(pid, pid) && clock_now() < deadline)
		poll(NULL, 0, 1);
}

void gate_consent(pid_t agent, char **program)
{
	sigset_t opening;
	sigset_t before;
	sigemptyset(&opening);
	sigaddset(&opening, OPENING_SIGNAL);
	sigprocmask(SIG_BLOCK, &opening, &before);
	prctl(PR_SET_PTRACER, agent);

	int64_t deadline = clock_now() + LONGEST_WAIT;
	siginfo_t info = { 0 };
	while (info.si_pid != agent && clock_now() < deadline)
		sigtimedwait(&opening, &info, &(struct timespec){ .tv_sec = 1 });
	sigprocmask(SIG_SETMASK, &before, NULL);
	execvp(program[0], program);
	perror(program[0]);
	_exit(STATUS_NOT_FOUND);
}

static bool runs_our_program(pid_t pid)
{
	cleanup_free char *path = xasprintf("/proc/%d/exe", pid);
	struct stat theirs;
	struct stat ours;
	return !stat(path, &theirs) && !stat("/proc/self/exe", &ours) &&
	       theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

void gate_open(pid_t pid, pid_t sleeper)
{
	if (is_sleeping(pid, sleeper))
		kill(sleeper, SIGKILL);
	else if (runs_our_program(pid))
		kill(pid, OPENING_SIGNAL);
}
