// Starts the tracer and its guardian.
#include "hostd/control/control.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "hostd/control/guardian.h"
#include "hostd/control/tracer.h"

enum {
	SECONDS_TO_LET_GO = 30
};

// A session and a name of its own keep a child out of what is aimed at the agent.
static void stand_apart(char **argv, const char *name)
{
	setsid();
	prctl(PR_SET_NAME, name);
	for (size_t i = 0; argv[i]; i++)
		strncpy(argv[i], i ? "" : name, strlen(argv[i]));
	cleanup_close int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
}

struct error *control_start(const struct inheritance *inheritance, char **argv, struct control *ret)
{
	int guard[2], agent_guard[2], talk[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, guard) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, agent_guard) ||
	    (ret->guardian = fork()) < 0)
		return error_os(errno, "cannot start the guardian");
	if (!ret->guardian) {
		close(guard[0]);
		close(agent_guard[0]);
		stand_apart(argv, "expsh-guardian");
		guardian_run(guard[1], agent_guard[1]);
		exit(0);
	}
	close(guard[1]);
	close(agent_guard[1]);

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) || (ret->tracer = fork()) < 0)
		return error_os(errno, "cannot start the tracer");
	if (!ret->tracer) {
		close(talk[0]);
		close(agent_guard[0]);
		stand_apart(argv, "expsh-tracer");
		tracer_run(talk[1], guard[0], inheritance);
		exit(0);
	}
	close(talk[1]);
	close(guard[0]);
	ret->fd = talk[0];
	ret->guardian_fd = agent_guard[0];
	return NULL;
}

void control_continue_tracer(const struct control *control)
{
	siginfo_t stop = { 0 };
	waitid(P_PID, control->tracer, &stop, WSTOPPED | WNOHANG);
	if (stop.si_pid)
		kill(control->tracer, SIGCONT);
}

void control_wait(const struct control *control)
{
	close(control->guardian_fd);
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	// Turns are counted instead of time, so that being suspended together does not count.
	for (int turns = 0; !waitpid(control->tracer, NULL, WNOHANG); turns++) {
		if (turns == SECONDS_TO_LET_GO)
			kill(control->tracer, SIGKILL);
		control_continue_tracer(control);
		sigtimedwait(&child, NULL, &(struct timespec){ .tv_sec = 1 });
	}
	waitpid(control->guardian, NULL, 0);
}
