// Runs a user's command with sh.
#include "base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/clock.h"

#define DYING_TIME (20 * MILLISECOND)

// Returns 0 or an errno value.
static int spawn(const char *command, int output, int errors, pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	sigfillset(&all);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	int code = posix_spawn(ret, "/bin/sh", &actions, &attributes,
			       (char *[]){ "sh", "-c", (char *)command, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

struct error *child_start(struct child *child, const char *command)
{
	child_clear(child);
	int output[2];
	if (pipe2(output, O_CLOEXEC) != 0)
		return error_os(errno, "it cannot be started");
	cleanup_close int output_reader = output[0];
	cleanup_close int output_writer = output[1];

	int errors[2];
	if (pipe2(errors, O_CLOEXEC) != 0)
		return error_os(errno, "it cannot be started");
	cleanup_close int error_reader = errors[0];
	cleanup_close int error_writer = errors[1];

	int code = spawn(command, output_writer, error_writer, &child->pid);
	if (code)
		return error_os(code, "it cannot be started");
	child->output_pipe = take_fd(&output_reader);
	child->error_pipe = take_fd(&error_reader);
	fcntl(child->output_pipe, F_SETFL, O_NONBLOCK);
	fcntl(child->error_pipe, F_SETFL, O_NONBLOCK);
	return NULL;
}

// The child is not reaped here, so that the id of its process group cannot pass to another process
// before child_end kills that group.
static bool has_ended(const struct child *child)
{
	siginfo_t info = { 0 };
	if (waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
		return true;
	return info.si_pid != 0;
}

static void read_pipe(int fd, struct buffer *into)
{
	while (into->size <= CHILD_MOST_OUTPUT && buffer_read(into, fd) > 0)
		continue;
}

bool child_is_over_limit(const struct child *child)
{
	return child->output.size > CHILD_MOST_OUTPUT || child->errors.size > CHILD_MOST_OUTPUT;
}

bool child_poll(struct child *child)
{
	// Asked before reading, so that nothing that the command printed before its end is missed.
	bool is_over = has_ended(child);
	read_pipe(child->output_pipe, &child->output);
	read_pipe(child->error_pipe, &child->errors);
	return is_over || child_is_over_limit(child);
}

int child_end(struct child *child)
{
	int status = SIGKILL;
	kill(-child->pid, SIGKILL);
	// A child that is stuck in the kernel is left to be reaped when this process has gone.
	int64_t deadline = clock_now() + DYING_TIME;
	while (waitpid(child->pid, &status, WNOHANG) == 0 && clock_now() < deadline)
		usleep(200);
	child->pid = 0;
	close(child->output_pipe);
	close(child->error_pipe);
	return status;
}

int child_finish(struct child *child, int64_t deadline)
{
	while (!child_poll(child) && clock_now() < deadline)
		poll(NULL, 0, 1);
	return child_end(child);
}

void child_clear(struct child *child)
{
	if (child->pid)
		child_end(child);
	buffer_clear(&child->output);
	buffer_clear(&child->errors);
}
