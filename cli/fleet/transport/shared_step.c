// Copies bytes between one srun and the carriers of its nodes.
//
// Each carrier's thread queues its own input for srun. The step's thread sends that queue, and
// hands srun's output to the carriers.
#include "cli/fleet/transport/shared_step.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <zstd.h>

#include "base/hash.h"
#include "protocol/relay_lines.h"

// One node's connection. Its carrier's thread owns it.
struct channel {
	struct shared_step *step;
	char *node;
	struct carrier *carrier;
	UT_hash_handle hh;
};

struct shared_step {
	struct carrier *srun;
	pthread_t thread;
	int wake; // an eventfd that tells the step's thread to look at the fields below again

	pthread_mutex_t lock;
	size_t users;		  // the carriers' threads, and shared_step_start while it runs
	struct channel *channels; // by node
	ZSTD_CCtx *compressor;
	bool needs_flush;	   // the compressor holds bytes back
	struct buffer input;	   // compressed, and not yet taken by srun
	struct buffer output;	   // read from srun, and not yet handed on
	struct channel *receiver;  // the channel that `undelivered` is for
	struct buffer undelivered; // bytes for which the receiver's socket had no room
	char *ending;		   // why srun has ended, or NULL while it runs
};

static void compress(struct shared_step *step, const struct buffer *lines, ZSTD_EndDirective mode)
{
	ZSTD_inBuffer from = { buffer_text(lines), lines->size, 0 };
	ZSTD_outBuffer to = { .size = ZSTD_CStreamOutSize() };
	do {
		to.dst = buffer_reserve(&step->input, to.size);
		to.pos = 0;
		// With valid parameters, only a lack of memory makes it fail.
		if (ZSTD_isError(ZSTD_compressStream2(step->compressor, &to, &from, mode)))
			abort();
		buffer_commit(&step->input, to.pos);
	} while (from.pos < from.size || to.pos == to.size);
	step->needs_flush = mode != ZSTD_e_flush;
}

static void send_to_node(const struct channel *channel, enum relay_kind kind, const char *bytes,
			 size_t size)
{
	struct shared_step *step = channel->step;
	cleanup_buffer struct buffer lines = { 0 };
	relay_lines_pack(&lines, RELAY_INPUT_LINE, channel->node, kind, bytes, size);
	pthread_mutex_lock(&step->lock);
	if (!step->ending)
		compress(step, &lines, ZSTD_e_continue);
	pthread_mutex_unlock(&step->lock);
	eventfd_write(step->wake, 1);
}

static void write_srun(struct shared_step *step)
{
	struct buffer *input = &step->input;
	if (!input->size && step->needs_flush)
		compress(step, &(struct buffer){ 0 }, ZSTD_e_flush);
	if (!input->size)
		return;
	ssize_t sent = send(step->srun->fd, buffer_text(input), input->size, MSG_NOSIGNAL);
	if (sent >= 0)
		buffer_consume(input, sent);
	else if (errno != EAGAIN)
		buffer_clear(input);
}

// Shutting the socket ends the carrier's thread, and gives the shell the end of the output.
static void end_channel(const struct channel *channel, const char *cause)
{
	carrier_complain(channel->carrier, cause, strlen(cause));
	shutdown(channel->carrier->far_fd, SHUT_RDWR);
}

static void deliver(struct shared_step *step)
{
	struct buffer *bytes = &step->undelivered;
	ssize_t sent = send(step->receiver->carrier->far_fd, buffer_text(bytes), bytes->size,
			    MSG_NOSIGNAL);
	if (sent >= 0)
		buffer_consume(bytes, sent);
	else if (errno != EAGAIN)
		buffer_clear(bytes);
	if (!bytes->size)
		step->receiver = NULL;
}

static void take_line(struct shared_step *step, const struct relay_line *line)
{
	struct channel *channel;
	HASH_FIND_STR(step->channels, line->node, channel);
	if (!channel)
		return;
	if (line->kind == RELAY_DATA) {
		step->receiver = channel;
		relay_lines_unescape(line, &step->undelivered);
		deliver(step);
		return;
	}
	cleanup_buffer struct buffer words = { 0 };
	relay_lines_unescape(line, &words);
	if (line->kind == RELAY_ERRORS)
		carrier_complain(channel->carrier, buffer_text(&words), words.size);
	else if (line->kind == RELAY_END)
		end_channel(channel, buffer_text(&words));
}

// Stops at a channel that has no room. The shell reads all channels in one loop, so it is then
// behind on all of them, and the agents have to wait.
static void hand_on_output(struct shared_step *step)
{
	if (step->receiver)
		deliver(step);
	struct relay_line line;
	while (!step->receiver && relay_lines_take(&step->output, &line))
		take_line(step, &line);
}

// Call with the lock held, which is released while waiting. Returns false at the end of srun's
// output.
static bool wait_and_read(struct shared_step *step)
{
	const struct channel *receiver = step->receiver;
	bool has_input = step->input.size || step->needs_flush;
	struct pollfd fds[] = {
		{ .fd = step->wake, .events = POLLIN },
		{ .fd = receiver ? -1 : step->srun->fd, .events = POLLIN },
		{ .fd = receiver ? receiver->carrier->far_fd : -1, .events = POLLOUT },
		{ .fd = has_input ? step->srun->fd : -1, .events = POLLOUT },
	};
	pthread_mutex_unlock(&step->lock);
	poll(fds, LENGTH(fds), -1);
	pthread_mutex_lock(&step->lock);
	if (fds[0].revents)
		eventfd_read(step->wake, &(eventfd_t){ 0 });
	if (!fds[1].revents)
		return true;
	ssize_t got = buffer_read(&step->output, step->srun->fd);
	return got > 0 || (got < 0 && errno == EAGAIN);
}

static void end_all_channels(struct shared_step *step)
{
	carrier_wait(step->srun, clock_now() + SECOND);
	cleanup_free char *words = carrier_last_words(step->srun);
	pthread_mutex_lock(&step->lock);
	step->ending = xasprintf("\n%s", *words ? words : "the agents' Slurm step has ended");
	hash_each(channel, step->channels)
		end_channel(channel, step->ending);
	pthread_mutex_unlock(&step->lock);
}

static void *run_step(void *argument)
{
	struct shared_step *step = argument;
	bool has_output = true;
	pthread_mutex_lock(&step->lock);
	while (step->users && has_output) {
		write_srun(step);
		hand_on_output(step);
		has_output = wait_and_read(step);
	}
	pthread_mutex_unlock(&step->lock);
	if (!has_output)
		end_all_channels(step);
	return NULL;
}

static void step_free(struct shared_step *step)
{
	carrier_free(step->srun);
	close_at_exit(&step->wake);
	ZSTD_freeCCtx(step->compressor);
	buffer_clear(&step->input);
	buffer_clear(&step->output);
	buffer_clear(&step->undelivered);
	free(step->ending);
	free(step);
}

static void step_release(struct shared_step *step)
{
	pthread_mutex_lock(&step->lock);
	step->users--;
	bool was_last = !step->users;
	eventfd_write(step->wake, 1);
	pthread_mutex_unlock(&step->lock);
	if (!was_last)
		return;
	pthread_join(step->thread, NULL);
	step_free(step);
}

// Takes `srun`, also on failure. The caller is the step's first user.
static struct error *step_new(struct carrier *srun, struct shared_step **ret)
{
	struct shared_step *step =
		NEW(struct shared_step, .srun = srun, .users = 1, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .compressor = ZSTD_createCCtx(), .wake = eventfd(0, EFD_CLOEXEC));
	int code = errno;
	if (step->wake >= 0) {
		ZSTD_CCtx_setParameter(step->compressor, ZSTD_c_windowLog, RELAY_WINDOW_LOG);
		ZSTD_CCtx_setParameter(step->compressor, ZSTD_c_enableLongDistanceMatching, 1);
		code = carrier_start_thread(&step->thread, run_step, step);
	}
	if (code) {
		step_free(step);
		return error_os(code, "cannot start a connection");
	}
	*ret = step;
	return NULL;
}

static void add_channel(struct channel *channel)
{
	struct shared_step *step = channel->step;
	pthread_mutex_lock(&step->lock);
	HASH_ADD_STR(step->channels, node, channel);
	if (step->ending)
		end_channel(channel, step->ending);
	pthread_mutex_unlock(&step->lock);
}

static void remove_channel(struct channel *channel)
{
	struct shared_step *step = channel->step;
	pthread_mutex_lock(&step->lock);
	HASH_DEL(step->channels, channel);
	if (step->receiver == channel) {
		step->receiver = NULL;
		buffer_clear(&step->undelivered);
	}
	pthread_mutex_unlock(&step->lock);
}

static void channel_free(struct channel *channel)
{
	step_release(channel->step);
	free(channel->node);
	free(channel);
}

// Returns when the node's output has ended, or the carrier is aborted.
static void forward_input(const struct channel *channel)
{
	const struct carrier *carrier = channel->carrier;
	struct pollfd fds[] = { { .fd = carrier->abort, .events = POLLIN },
				{ .fd = carrier->far_fd, .events = POLLIN } };
	struct pollfd *shell = &fds[1];
	for (;;) {
		poll(fds, LENGTH(fds), -1);
		if (shell->revents & POLLHUP)
			return;
		// What the shell has written before an abort is still sent.
		if (fds[0].revents && !shell->revents)
			return;
		cleanup_buffer struct buffer bytes = { 0 };
		ssize_t got = buffer_read(&bytes, shell->fd);
		if (got > 0) {
			send_to_node(channel, RELAY_DATA, buffer_text(&bytes), bytes.size);
		} else if (!got || errno != EAGAIN) {
			send_to_node(channel, RELAY_END, "", 0);
			shell->events = 0;
		}
	}
}

static void run_channel(struct carrier *carrier)
{
	struct channel *channel = carrier->session;
	channel->carrier = carrier;
	add_channel(channel);
	forward_input(channel);
	send_to_node(channel, RELAY_END, "", 0);
	remove_channel(channel);
	if (carrier->may_stay)
		carrier_let_stay(channel->step->srun, true);
	channel_free(channel);
}

static struct error *open_channel(struct shared_step *step, const char *node, struct carrier **ret)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return error_os(errno, "cannot start a connection");
	pthread_mutex_lock(&step->lock);
	step->users++;
	pthread_mutex_unlock(&step->lock);
	struct channel *channel = NEW(struct channel, .step = step, .node = xstrdup(node));
	struct error *err = carrier_start(ends[0], ends[1], run_channel, channel, 0, ret);
	if (err)
		channel_free(channel);
	return err;
}

struct error *shared_step_start(struct carrier *srun, struct step_node *nodes, size_t count,
				int cancel)
{
	cleanup_carrier struct carrier *owned = srun;
	TRY(bootstrap_relays(srun, nodes, count, cancel));
	struct shared_step *step = NULL;
	TRY(step_new(take_ptr(owned), &step));
	array_each(node, nodes, count)
		if (!node->error)
			node->error = open_channel(step, node->name, &node->carrier);
	step_release(step);
	return NULL;
}
