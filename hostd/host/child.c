// A user's command.
#include "hostd/host/child.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/clock.h"

#define DYING_TIME (20 * MILLISECOND)

static int spawn(const char *command, const int outputs[2], pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	sigfillset(&all);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, outputs[0], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, outputs[1], STDERR_FILENO);
	int code = posix_spawn(ret, "/bin/sh", &actions, &attributes,
			       (char *[]){ "sh", "-c", (char *)command, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

struct error *child_start(struct child *child, const char *command)
{
	child_clear(child);
	int output[2] = { -1, -1 }, errors[2] = { -1, -1 };
	int code = pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) ? errno : 0;
	cleanup_close int heard = output[0], said = output[1], noted = errors[0],
			  complained = errors[1];
	if (code || (code = spawn(command, (int[]){ said, complained }, &child->pid)))
		return error_os(code, "it cannot be started");
	fcntl(child->pipes[0] = take_fd(&heard), F_SETFL, O_NONBLOCK);
	fcntl(child->pipes[1] = take_fd(&noted), F_SETFL, O_NONBLOCK);
	return NULL;
}

// It stays unreaped, so that its group's id cannot pass to another.
static bool has_ended(const struct child *child)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

bool child_poll(struct child *child)
{
	bool is_over = has_ended(child);
	for (size_t i = 0; i < LENGTH(child->pipes); i++)
		while (buffer_read(&child->said[i], child->pipes[i]) > 0)
			if (child->said[i].size > CHILD_MOST_OUTPUT)
				return true;
	return is_over;
}

int child_end(struct child *child)
{
	int status = SIGKILL;
	kill(-child->pid, SIGKILL);
	// One that is stuck in the kernel is left to be reaped when the agent has gone.
	for (int64_t deadline = clock_now() + DYING_TIME;
	     !waitpid(child->pid, &status, WNOHANG) && clock_now() < deadline;)
		usleep(200);
	child->pid = 0;
	close(child->pipes[0]);
	close(child->pipes[1]);
	return status;
}

void child_clear(struct child *child)
{
	if (child->pid)
		child_end(child);
	buffer_clear(&child->said[0]);
	buffer_clear(&child->said[1]);
}
