// What carries the bytes to and from a command on a host.
#include "cli/fleet/transport/carrier.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

// Longer than an agent waits for its tracer.
#define SRUN_PATIENCE (40 * SECOND)
// A killed process closes its output a moment before its status can be had.
#define STATUS_PATIENCE (10 * MILLISECOND)

enum {
	COMPLAINTS_KEPT = 4096,
	LAST_WORDS = 400,
	LINGER_MILLISECONDS = 200,
	STACK_SIZE = 512 << 10
};

struct error *carrier_await(int fd, short events, int cancel, int64_t deadline)
{
	struct pollfd fds[] = { { fd, events, 0 }, { cancel, POLLIN, 0 } };
	int ready = (int)TEMP_FAILURE_RETRY(poll(fds, LENGTH(fds), clock_poll_timeout(deadline)));
	if (ready > 0 && !fds[1].revents)
		return NULL;
	struct error *err = error_new("%s", ready ? "interrupted" : "no answer in time");
	err->code = ready ? ECANCELED : ETIMEDOUT;
	return err;
}

struct error *carrier_pause(int cancel, int64_t duration)
{
	cleanup_error struct error *err = carrier_await(-1, 0, cancel, clock_now() + duration);
	return err && err->code == ECANCELED ? take_ptr(err) : NULL;
}

void carrier_complain(struct carrier *carrier, const char *bytes, size_t size)
{
	pthread_mutex_lock(&carrier->lock);
	buffer_append(&carrier->complaints, bytes, size);
	if (carrier->complaints.size > COMPLAINTS_KEPT)
		buffer_consume(&carrier->complaints, carrier->complaints.size - COMPLAINTS_KEPT);
	pthread_mutex_unlock(&carrier->lock);
}

char *carrier_last_words(struct carrier *carrier)
{
	pthread_mutex_lock(&carrier->lock);
	cleanup_free char *all = xstrdup(buffer_text(&carrier->complaints));
	buffer_clear(&carrier->complaints);
	pthread_mutex_unlock(&carrier->lock);
	// Of ssh's long warning about a changed key, the headline matters.
	struct buffer words = { 0 };
	if (strstr(all, "IDENTIFICATION HAS CHANGED"))
		return xstrdup("REMOTE HOST IDENTIFICATION HAS CHANGED");
	char *rest = all + strlen(all) - MIN(strlen(all), LAST_WORDS);
	while (rest) {
		const char *line = strsep(&rest, "\r\n");
		if (*line)
			buffer_join(&words, "; ", line);
	}
	return buffer_take(&words);
}

struct start {
	struct carrier *carrier;
	void (*work)(struct carrier *);
};

static void *run(void *argument)
{
	cleanup_free struct start *start = argument;
	start->work(start->carrier);
	close(start->carrier->far_fd);
	eventfd_write(start->carrier->finished, 1);
	return NULL;
}

static void release(struct carrier *carrier)
{
	close_at_exit(&carrier->fd);
	close_at_exit(&carrier->abort);
	close_at_exit(&carrier->finished);
	buffer_clear(&carrier->complaints);
	free(carrier);
}

struct error *carrier_start(int fd, int far_fd, void (*work)(struct carrier *), void *session,
			    pid_t pid, struct carrier **ret)
{
	struct carrier *carrier =
		NEW(struct carrier, .fd = fd, .far_fd = far_fd, .session = session, .pid = pid,
		    .abort = eventfd(0, EFD_CLOEXEC), .finished = eventfd(0, EFD_CLOEXEC),
		    .lock = PTHREAD_MUTEX_INITIALIZER);
	struct start *start = NEW(struct start, carrier, work);
	int code;
	if (carrier->abort < 0 || carrier->finished < 0)
		code = errno;
	else
		code = carrier_start_thread(&carrier->thread, run, start);
	if (code) {
		free(start);
		close(far_fd);
		release(carrier);
		return error_os(code, "cannot start a connection");
	}
	fcntl(fd, F_SETFL, O_NONBLOCK);
	*ret = carrier;
	return NULL;
}

int carrier_start_thread(pthread_t *thread, void *(*work)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	int code = pthread_create(thread, &attributes, work, argument);
	pthread_attr_destroy(&attributes);
	return code;
}

struct departure {
	pid_t pid;
	int output, errors;
	int64_t deadline; // for killing the child, or NEVER
};

static void *await_departure(void *argument)
{
	cleanup_free struct departure *child = argument;
	struct pollfd output = { .fd = child->output, .events = POLLIN };
	char bytes[BUFSIZ];
	while (poll(&output, 1, clock_poll_timeout(child->deadline)))
		if (read(child->output, bytes, sizeof(bytes)) <= 0)
			break;
	if (child->deadline != NEVER)
		kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	close(child->output);
	close(child->errors);
	return NULL;
}

// Ends the child's input, and leaves a thread to reap it.
static void let_child_depart(const struct carrier *carrier, int64_t deadline)
{
	shutdown(carrier->fd, SHUT_WR);
	struct departure *child = NEW(struct departure, .pid = carrier->pid, .deadline = deadline,
				      .output = fcntl(carrier->fd, F_DUPFD_CLOEXEC, 0),
				      .errors = fcntl(carrier->far_fd, F_DUPFD_CLOEXEC, 0));
	pthread_t thread;
	if (!carrier_start_thread(&thread, await_departure, child)) {
		pthread_detach(thread);
	} else if (deadline != NEVER) {
		await_departure(child);
	} else {
		close(child->output);
		close(child->errors);
		free(child);
	}
}

// A command that a signal has killed cannot say so itself.
static void note_fatal_signal(struct carrier *carrier)
{
	siginfo_t end = { 0 };
	int64_t deadline = clock_now() + STATUS_PATIENCE;
	while (!waitid(P_PID, carrier->pid, &end, WEXITED | WNOHANG | WNOWAIT) && !end.si_pid &&
	       clock_now() < deadline)
		poll(NULL, 0, 1);
	if (!end.si_pid || end.si_code == CLD_EXITED)
		return;
	cleanup_free char *words =
		xasprintf("\nthe agent or its launcher was killed by signal %d", end.si_status);
	carrier_complain(carrier, words, strlen(words));
}

// Collects the child's standard error until shortly after its output has ended, and then reaps it.
static void watch_child(struct carrier *carrier)
{
	// poll skips a negative descriptor, which here marks a stream that has ended.
	struct pollfd fds[] = {
		{ .fd = carrier->abort, .events = POLLIN },
		{ .fd = carrier->far_fd, .events = POLLIN },
		{ .fd = carrier->fd, .events = POLLRDHUP },
	};
	const struct pollfd *abort_request = &fds[0];
	struct pollfd *errors = &fds[1];
	struct pollfd *output = &fds[2];
	while (!abort_request->revents && (errors->fd >= 0 || output->fd >= 0)) {
		int timeout = output->fd < 0 ? LINGER_MILLISECONDS : -1;
		if (poll(fds, LENGTH(fds), timeout) == 0)
			break;
		if (errors->revents) {
			char bytes[BUFSIZ];
			ssize_t got = read(errors->fd, bytes, sizeof(bytes));
			if (got > 0)
				carrier_complain(carrier, bytes, got);
			else
				errors->fd = -1;
		}
		if (output->revents) {
			output->fd = -1;
			note_fatal_signal(carrier);
		}
	}
	if (carrier->may_stay) {
		let_child_depart(carrier, NEVER);
		return;
	}
	// If srun is killed, Slurm kills the agent, its tracer and its guardian at once, and
	// breakpoints stay in the application's code. They leave by themselves at the end of input.
	bool is_aborted = abort_request->revents && output->fd >= 0;
	if (is_aborted && carrier->is_srun) {
		let_child_depart(carrier, clock_now() + SRUN_PATIENCE);
		return;
	}
	// An agent that is ended this way still has its tracer let the application go.
	kill(carrier->pid, SIGKILL);
	waitpid(carrier->pid, NULL, 0);
}

static int spawn(const struct strings *command, enum spawn_mode mode, const int *fds, size_t count,
		 pid_t *ret)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	for (int i = 0; i < (int)count; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	posix_spawnattr_setflags(&attributes, mode == SPAWN_ON_TERMINAL ? 0 : POSIX_SPAWN_SETSID);

	// Ctrl-C must not end ssh, which keeps ignoring a signal that is ignored when it starts.
	cleanup_strings struct strings line = { 0 };
	if (mode == SPAWN_ON_TERMINAL) {
		strings_add(&line, "sh");
		strings_add(&line, "-c");
		strings_add(&line, "trap '' INT QUIT; exec \"$0\" \"$@\"");
	}
	array_each(word, command->items, command->count)
		strings_add(&line, *word);
	cleanup_free char **argv = strings_vector(&line);
	int code = posix_spawnp(ret, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

struct error *carrier_spawn(const struct strings *command, enum spawn_mode mode, const int *streams,
			    struct carrier **ret)
{
	const char *program = command->items[0];
	int data[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, data))
		return error_os(errno, "cannot run %s", program);
	cleanup_close int our_data = data[0];
	cleanup_close int child_data = data[1];
	int errors[2];
	if (pipe2(errors, O_CLOEXEC))
		return error_os(errno, "cannot run %s", program);
	cleanup_close int our_errors = errors[0];
	cleanup_close int child_errors = errors[1];

	int fds[6] = { child_data, child_data, child_errors };
	if (streams)
		memcpy(fds + 3, streams, 3 * sizeof(*fds));
	pid_t pid = 0;
	int code = spawn(command, mode, fds, streams ? 6 : 3, &pid);
	if (code)
		return error_os(code, "cannot run %s", program);
	TRY(carrier_start(take_fd(&our_data), take_fd(&our_errors), watch_child, NULL, pid, ret));

	struct carrier *carrier = *ret;
	carrier->is_srun = !strcmp(path_base(program), "srun");
	if (streams)
		carrier->via = "local";
	else if (!strcmp(program, "ssh"))
		carrier->via = "ssh";
	else
		carrier->via = "launcher";
	return NULL;
}

bool carrier_wait(struct carrier *carrier, int64_t deadline)
{
	cleanup_error struct error *err = carrier_await(carrier->finished, POLLIN, -1, deadline);
	return !err;
}

void carrier_let_stay(struct carrier *carrier, bool may_stay)
{
	carrier->may_stay = may_stay;
}

void carrier_free(struct carrier *carrier)
{
	eventfd_write(carrier->abort, 1);
	pthread_join(carrier->thread, NULL);
	release(carrier);
}
