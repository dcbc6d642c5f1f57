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

// Gives a child its own session and name, so that signals sent to the agent's group or name miss
// it.
static void isolate(char **argv, const char *name)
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

void control_close_streams(struct inheritance *inheritance)
{
	array_each(stream, inheritance->streams, LENGTH(inheritance->streams)) {
		close_at_exit(stream);
		*stream = -1;
	}
}

struct error *control_start(struct inheritance *inheritance, char **argv, struct control *ret)
{
	// Each pair of sockets is named for the holder of its first end, and then that of its
	// second.
	int tracer_guardian[2], agent_guardian[2], agent_tracer[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, tracer_guardian) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, agent_guardian))
		return error_os(errno, "cannot start the guardian");
	ret->guardian = fork();
	if (ret->guardian < 0)
		return error_os(errno, "cannot start the guardian");
	if (!ret->guardian) {
		close(tracer_guardian[0]);
		close(agent_guardian[0]);
		control_close_streams(inheritance);
		isolate(argv, "expsh-guardian");
		guardian_run(tracer_guardian[1], agent_guardian[1]);
		exit(0);
	}
	close(tracer_guardian[1]);
	close(agent_guardian[1]);

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, agent_tracer))
		return error_os(errno, "cannot start the tracer");
	ret->tracer = fork();
	if (ret->tracer < 0)
		return error_os(errno, "cannot start the tracer");
	if (!ret->tracer) {
		close(agent_tracer[0]);
		close(agent_guardian[0]);
		isolate(argv, "expsh-tracer");
		tracer_run(agent_tracer[1], tracer_guardian[0], inheritance);
		exit(0);
	}
	control_close_streams(inheritance);
	close(agent_tracer[1]);
	close(tracer_guardian[0]);
	ret->fd = agent_tracer[0];
	ret->guardian_fd = agent_guardian[0];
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
	// Count turns and not time: the tracer is not to blame while both processes are suspended.
	for (int turns = 0; !waitpid(control->tracer, NULL, WNOHANG); turns++) {
		if (turns == SECONDS_TO_LET_GO)
			kill(control->tracer, SIGKILL);
		control_continue_tracer(control);
		sigtimedwait(&child, NULL, &(struct timespec){ .tv_sec = 1 });
	}
	waitpid(control->guardian, NULL, 0);
}
