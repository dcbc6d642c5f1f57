// Keeps a Slurm step alive until the application has been let go.
#include "hostd/agent/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

// The agent, the tracer and the guardian hold the other end of the pipe, and never write to it.
static void wait_for_all(int pipe_end, pid_t agent)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGHUP);
	cleanup_close int signals = signalfd(-1, &endings, SFD_CLOEXEC);
	struct pollfd fds[] = { { pipe_end, POLLIN, 0 }, { signals, POLLIN, 0 } };
	while (!fds[0].revents) {
		poll(fds, LENGTH(fds), -1);
		struct signalfd_siginfo info;
		if (fds[1].revents && read(signals, &info, sizeof(info)) > 0)
			kill(agent, SIGTERM);
	}
}

static _Noreturn void keep(int pipe_end, pid_t agent)
{
	prctl(PR_SET_NAME, "expsh-keeper");
	wait_for_all(pipe_end, agent);
	int status = 0;
	waitpid(agent, &status, 0);
	if (WIFSIGNALED(status))
		dprintf(STDERR_FILENO, "the agent was killed by signal %d\n", WTERMSIG(status));
	_exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}

struct error *keeper_start(void)
{
	if (!getenv("SLURM_STEP_ID"))
		return NULL;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "cannot start the agent");
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t agent = fork();
	if (agent < 0)
		return error_os(errno, "cannot start the agent");
	if (agent) {
		close(ends[1]);
		keep(ends[0], agent);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[0]);
	return NULL;
}
