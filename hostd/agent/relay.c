// Passes one node's share of a Slurm step's input and output to and from its agent.
#include "hostd/agent/relay.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <zstd.h>

#include "base/clock.h"
#include "protocol/relay_lines.h"

// After SIGTERM and its agent's end, the relay waits this long for the other nodes' agents to
// leave. Waiting for ever would hold up the end of a job whose shell does not answer.
#define ENDING_PATIENCE (5 * SECOND)

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

struct relay {
	const char *node;
	ZSTD_DCtx *decompressor;
	struct buffer input;  // decompressed, and not yet a whole line
	struct buffer output; // lines that srun has yet to take
	bool has_input;	      // the step's input is still open

	pid_t child;
	int child_data;	  // a socket; -1 once the child's output has ended
	int child_errors; // a pipe; -1 likewise
	struct buffer for_child;
	bool ends_child_input; // once for_child is sent

	int signals;
	bool is_terminated;
};

// Leaves in `rest` what has been read beyond the mark. Returns false if the input ends first.
static bool skip_past(const char *mark, struct buffer *rest)
{
	size_t length = strlen(mark);
	while (buffer_read(rest, STDIN_FILENO) > 0) {
		const char *found = memmem(buffer_text(rest), rest->size, mark, length);
		if (found) {
			buffer_consume(rest, found + length - buffer_text(rest));
			return true;
		}
		buffer_consume(rest, rest->size - MIN(rest->size, length));
	}
	return false;
}

static struct error *start_child(struct relay *relay)
{
	int data[2], errors[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, data) || pipe2(errors, O_CLOEXEC))
		return error_os(errno, "cannot run sh");
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, data[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, data[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors[1], STDERR_FILENO);
	char *argv[] = { "sh", NULL };
	int code = posix_spawnp(&relay->child, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(data[1]);
	close(errors[1]);
	relay->child_data = data[0];
	relay->child_errors = errors[0];
	fcntl(relay->child_errors, F_SETFL, O_NONBLOCK);
	return code ? error_os(code, "cannot run sh") : NULL;
}

// Call after start_child, so that the child does not inherit the blocked signals.
static void catch_signals(struct relay *relay)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGHUP);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	relay->signals = signalfd(-1, &endings, SFD_CLOEXEC);
	signal(SIGPIPE, SIG_IGN);
}

static void pass_on_signal(struct relay *relay)
{
	struct signalfd_siginfo info;
	if (read(relay->signals, &info, sizeof(info)) <= 0)
		return;
	relay->is_terminated = true;
	kill(relay->child, SIGTERM);
}

static void take_lines(struct relay *relay)
{
	struct relay_line line;
	while (relay_lines_take(&relay->input, &line)) {
		if (relay->child_data < 0 || strcmp(line.node, relay->node) != 0)
			continue;
		if (line.kind == RELAY_END)
			relay->ends_child_input = true;
		else
			relay_lines_unescape(&line, &relay->for_child);
	}
}

static struct error *take_input(struct relay *relay, const struct buffer *compressed)
{
	ZSTD_inBuffer from = { buffer_text(compressed), compressed->size, 0 };
	ZSTD_outBuffer to = { .size = RELAY_INPUT_LINE };
	do {
		to.dst = buffer_reserve(&relay->input, to.size);
		to.pos = 0;
		size_t result = ZSTD_decompressStream(relay->decompressor, &to, &from);
		if (ZSTD_isError(result))
			return error_new("the step's input is damaged: %s",
					 ZSTD_getErrorName(result));
		buffer_commit(&relay->input, to.pos);
		take_lines(relay);
	} while (from.pos < from.size || to.pos == to.size);
	return NULL;
}

static struct error *read_input(struct relay *relay)
{
	cleanup_buffer struct buffer compressed = { 0 };
	if (buffer_read(&compressed, STDIN_FILENO) > 0)
		return take_input(relay, &compressed);
	relay->has_input = false;
	relay->ends_child_input = true;
	buffer_clear(&relay->output);
	return NULL;
}

static void write_child(struct relay *relay)
{
	struct buffer *bytes = &relay->for_child;
	if (bytes->size) {
		ssize_t sent =
			send(relay->child_data, buffer_text(bytes), bytes->size, MSG_DONTWAIT);
		if (sent >= 0)
			buffer_consume(bytes, sent);
		else if (errno != EAGAIN)
			buffer_clear(bytes);
	}
	if (!bytes->size && relay->ends_child_input)
		shutdown(relay->child_data, SHUT_WR);
}

// Once the step's input has ended, nobody reads its output.
static void queue_output(struct relay *relay, enum relay_kind kind, const char *bytes, size_t size)
{
	if (relay->has_input)
		relay_lines_pack(&relay->output, RELAY_OUTPUT_LINE, relay->node, kind, bytes, size);
}

// Queues what can be read from one of the child's streams, and closes the stream at its end.
static void read_child(struct relay *relay, int *fd, enum relay_kind kind)
{
	cleanup_buffer struct buffer bytes = { 0 };
	ssize_t got = buffer_read(&bytes, *fd);
	if (got > 0)
		queue_output(relay, kind, buffer_text(&bytes), bytes.size);
	else if (!got || errno != EAGAIN)
		close(take_fd(fd));
}

static void read_child_data(struct relay *relay)
{
	read_child(relay, &relay->child_data, RELAY_DATA);
	if (relay->child_data >= 0)
		return;
	if (relay->child_errors >= 0)
		read_child(relay, &relay->child_errors, RELAY_ERRORS);
	queue_output(relay, RELAY_END, "", 0);
}

// A pipe that poll has found writable takes PIPE_BUF bytes without blocking.
static void write_output(struct relay *relay)
{
	struct buffer *lines = &relay->output;
	ssize_t sent = write(STDOUT_FILENO, buffer_text(lines), MIN(lines->size, PIPE_BUF));
	buffer_consume(lines, sent < 0 ? lines->size : (size_t)sent);
}

// Waits for one round of events, and handles them. The step's input is always read, so that a
// stopped agent holds up no other node. The child's output is read only when srun has caught up.
static struct error *relay_once(struct relay *relay, int64_t deadline)
{
	bool is_caught_up = !relay->output.size;
	bool has_bytes_for_child = relay->for_child.size;
	struct pollfd fds[] = {
		{ .fd = relay->signals, .events = POLLIN },
		{ .fd = is_caught_up ? -1 : STDOUT_FILENO, .events = POLLOUT },
		{ .fd = is_caught_up ? relay->child_errors : -1, .events = POLLIN },
		{ .fd = is_caught_up ? relay->child_data : -1, .events = POLLIN },
		{ .fd = relay->has_input ? STDIN_FILENO : -1, .events = POLLIN },
		{ .fd = has_bytes_for_child ? relay->child_data : -1, .events = POLLOUT },
	};
	poll(fds, LENGTH(fds), clock_poll_timeout(deadline));
	if (fds[0].revents)
		pass_on_signal(relay);
	if (fds[1].revents)
		write_output(relay);
	if (fds[2].revents)
		read_child(relay, &relay->child_errors, RELAY_ERRORS);
	if (fds[3].revents)
		read_child_data(relay);
	if (fds[4].revents)
		TRY(read_input(relay));
	if (relay->child_data >= 0)
		write_child(relay);
	return NULL;
}

static struct error *relay_all(struct relay *relay)
{
	while (relay->child_data >= 0)
		TRY(relay_once(relay, NEVER));
	while (relay->has_input && !relay->is_terminated)
		TRY(relay_once(relay, NEVER));
	int64_t deadline = clock_now() + ENDING_PATIENCE;
	while (relay->has_input && clock_now() < deadline)
		TRY(relay_once(relay, deadline));
	// An agent may go on after closing its output, and Slurm would kill it at the task's end.
	waitpid(relay->child, NULL, 0);
	return NULL;
}

static void relay_clear(struct relay *relay)
{
	buffer_clear(&relay->input);
	buffer_clear(&relay->output);
	buffer_clear(&relay->for_child);
}

struct error *relay_run(const char *greeting, const char *mark, const char *folder)
{
	const char *node = getenv("SLURMD_NODENAME");
	if (!node || strlen(node) > RELAY_LONGEST_NODE)
		return error_new("a relay needs its node's name in SLURMD_NODENAME");
	if (chdir(folder))
		return error_os(errno, "cannot work in %s", folder);
	prctl(PR_SET_NAME, "expsh-relay");
	dprintf(STDOUT_FILENO, "%s\n", greeting);
	cleanup_buffer struct buffer first_input = { 0 };
	if (!skip_past(mark, &first_input))
		return NULL;

	CLEANUP(ZSTD_freeDCtx) ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	__attribute__((cleanup(relay_clear))) struct relay relay = { .node = node,
								     .decompressor = decompressor,
								     .has_input = true };
	TRY(start_child(&relay));
	catch_signals(&relay);
	TRY(take_input(&relay, &first_input));
	return relay_all(&relay);
}
