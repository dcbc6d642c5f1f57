// The agent's side of a plugin's worker process.
#include "hostd/collect/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "hostd/channel/channel.h"
#include "hostd/collect/worker_program.h"
#include "hostd/kernel/task.h"
#include "protocol/describe.h"

#define START_TIME (3 * SECOND)
#define HANG_TIME (5 * SECOND)
#define CATCH_UP_TIME (300 * MILLISECOND)

enum {
	MEMORY_LIMIT_MB = 512,
	BACKLOG_LIMIT = 8 << 20,
	RECORDS_AN_EVENT = 10000,
	EVENTS_A_REQUEST = 64,
	READS_AN_EXCHANGE = 64,
	SPARE_DESCRIPTOR = 10,
	LONGEST_PRINTED = 200,
};

struct worker {
	pid_t pid;
	struct channel channel;
	int output;    // the pipe from its standard output and error
	char *printed; // its first line of output, until that is taken
	bool has_printed;
	driver_sink *sink;
	void *context;
	Wire__Reply *start_reply;

	// After some events, the worker is sent a request. The reply shows that it has handled
	// them.
	uint64_t requests, replies;
	size_t events_since_request;
	size_t messages_since_reply;
	int64_t waiting_since; // for the next reply
	int64_t memory_checked_at;
};

// Returns 0 or an errno value.
static int spawn(const char *program, int channel, int code, int output, pid_t *ret)
{
	// These two are copied to high numbers first, so that no dup2 overwrites the source of
	// another.
	cleanup_close int high_channel = fcntl(channel, F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR);
	cleanup_close int high_code = fcntl(code, F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, high_channel, PLUGIN_CHANNEL);
	posix_spawn_file_actions_adddup2(&actions, high_code, PLUGIN_CODE);
	int result = posix_spawn(ret, program, &actions, &attributes,
				 (char *[]){ "expsh-worker", NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

static struct error *worker_new(const char *program, const Wire__Plugin *plugin,
				struct worker **ret)
{
	// The plugin lives in memory, so it needs no folder that is writable and not noexec.
	cleanup_close int code = memfd_create("plugin", MFD_CLOEXEC);
	TRY(file_write_all(code, plugin->code.data, plugin->code.len));

	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return error_os(errno, "cannot start its process");
	cleanup_close int our_socket = sockets[0];
	cleanup_close int its_socket = sockets[1];

	int output[2];
	if (pipe2(output, O_CLOEXEC | O_NONBLOCK) != 0)
		return error_os(errno, "cannot start its process");
	cleanup_close int output_reader = output[0];
	cleanup_close int output_writer = output[1];

	pid_t pid = 0;
	int failure = spawn(program, its_socket, code, output_writer, &pid);
	if (failure)
		return error_os(failure, "cannot start its process");
	struct worker *worker = NEW(struct worker, .pid = pid, .output = take_fd(&output_reader));
	int fd = take_fd(&our_socket);
	channel_init(&worker->channel, fd, fd);
	*ret = worker;
	return NULL;
}

static void ask(struct worker *worker, Wire__Message *message)
{
	if (worker->requests == worker->replies)
		worker->waiting_since = clock_now();
	message->id = ++worker->requests;
	worker->events_since_request = 0;
	frame_pack(&worker->channel.out, message);
}

bool worker_deliver(struct worker *worker, const Wire__Event *event)
{
	// A plugin that missed its call of on_wake would never ask for the next.
	if (worker->channel.out.size > BACKLOG_LIMIT && event->kind != WIRE__EVENT__KIND__WAKE)
		return false;
	frame_pack(&worker->channel.out, MESSAGE(EVENT, event, (Wire__Event *)event));
	worker->events_since_request++;
	if (worker->events_since_request == EVENTS_A_REQUEST)
		ask(worker, MESSAGE(FLUSH, flush, BODY(Flush, flush)));
	return true;
}

bool worker_is_busy(const struct worker *worker)
{
	return worker->requests > worker->replies || worker->events_since_request;
}

// Kills the worker and whatever it has started. Returns an error that says how it had ended.
static struct error *reap(struct worker *worker)
{
	int status = 0;
	kill(-worker->pid, SIGKILL);
	waitpid(worker->pid, &status, 0);
	worker->pid = 0;
	if (WIFEXITED(status))
		return error_new("it exited, with status %d", WEXITSTATUS(status));
	if (WTERMSIG(status) == SIGKILL)
		return error_new("it was killed, or wrote to its line to the agent");
	return error_new("it crashed: %s", strsignal(WTERMSIG(status)));
}

static void take_reply(struct worker *worker, Wire__Message *message)
{
	if (message->id != worker->replies + 1)
		return;
	if (worker->replies == 0)
		worker->start_reply = take_ptr(message->reply);
	worker->replies++;
	worker->messages_since_reply = 0;
	worker->waiting_since = clock_now();
}

static struct error *take_messages(struct worker *worker)
{
	while (true) {
		cleanup_message Wire__Message *message = channel_next(&worker->channel);
		if (!message)
			break;
		if (message->body_case == WIRE__MESSAGE__BODY_REPLY) {
			take_reply(worker, message);
		} else if (worker->sink) {
			worker->messages_since_reply++;
			worker->sink(worker->context, message);
		}
	}
	if (worker->messages_since_reply > (size_t)RECORDS_AN_EVENT * EVENTS_A_REQUEST)
		return error_new("it floods: over %d records for an event", RECORDS_AN_EVENT);
	if (worker->channel.closed)
		return reap(worker);
	return NULL;
}

// Keeps the first line that the plugin prints, and throws the rest away.
static void drain_output(struct worker *worker)
{
	cleanup_buffer struct buffer output = { 0 };
	if (buffer_read(&output, worker->output) <= 0 || worker->has_printed)
		return;
	const char *text = buffer_text(&output);
	size_t length = strcspn(text, "\n");
	worker->printed = xstrndup(text, MIN(length, LONGEST_PRINTED));
	worker->has_printed = true;
}

// Returns 0 if the size cannot be read.
static int64_t resident_bytes(pid_t pid)
{
	char text[128];
	if (!task_read(pid, pid, "statm", text, sizeof(text)))
		return 0;
	const char *second_column = strchr(text, ' ');
	if (!second_column)
		return 0;
	return strtoll(second_column, NULL, 10) * getpagesize();
}

static struct error *check_output_and_memory(struct worker *worker)
{
	if (clock_now() - worker->memory_checked_at < SLICE / 2)
		return NULL;
	worker->memory_checked_at = clock_now();
	drain_output(worker);
	if (resident_bytes(worker->pid) > (int64_t)MEMORY_LIMIT_MB << 20)
		return error_new("it leaks: its memory is over the limit of %d MB",
				 MEMORY_LIMIT_MB);
	return NULL;
}

// Sends events and takes messages. Until the deadline, it waits for the worker to catch up. After
// the deadline, it takes a limited amount of what is already there.
static struct error *exchange(struct worker *worker, int64_t deadline)
{
	if (worker->events_since_request)
		ask(worker, MESSAGE(FLUSH, flush, BODY(Flush, flush)));
	for (int reads = 0; reads < READS_AN_EXCHANGE || clock_now() < deadline; reads++) {
		int timeout = 0;
		if (worker_is_busy(worker))
			timeout = clock_poll_timeout(MIN(deadline, clock_now() + SLICE));
		struct pollfd fds[2];
		channel_poll_on(&worker->channel, fds);
		int ready = poll(fds, LENGTH(fds), timeout);
		channel_transfer(&worker->channel, fds);
		TRY(take_messages(worker));
		TRY(check_output_and_memory(worker));
		bool may_wait = worker_is_busy(worker) && clock_now() < deadline;
		if (ready <= 0 && !may_wait)
			break;
	}
	return NULL;
}

struct error *worker_exchange(struct worker *worker, bool wait)
{
	TRY(exchange(worker, wait ? clock_now() + CATCH_UP_TIME : 0));
	if (worker_is_busy(worker) && clock_now() - worker->waiting_since > HANG_TIME)
		return error_new("it %s: no answer for %d seconds",
				 worker->messages_since_reply > RECORDS_AN_EVENT ? "floods"
										 : "hangs",
				 (int)(HANG_TIME / SECOND));
	return NULL;
}

char *worker_take_output(struct worker *worker)
{
	return take_ptr(worker->printed);
}

void worker_stop(struct worker *worker, bool is_healthy)
{
	if (is_healthy) {
		ask(worker, MESSAGE(FORGET, forget, EMPTY));
		error_free(exchange(worker, clock_now() + CATCH_UP_TIME));
	}
	if (worker->pid)
		error_free(reap(worker));
	channel_close(&worker->channel);
	close(worker->output);
	message_free(worker->start_reply);
	free(worker->printed);
	free(worker);
}

// A period of 0 means that the events are not wanted.
static bool is_off_or_at_least(int64_t period, int64_t least)
{
	return period == 0 || period >= least;
}

// The driver checks requests too, but a plugin's code can overwrite anything in the worker.
static bool are_possible_points(const Wire__TracePoints *points)
{
	return points->capacity >= 1 && points->capacity <= EXPSH_MAX_CAPACITY &&
	       wire__trace_points__mode__descriptor.n_values > (unsigned)points->mode;
}

static bool are_possible(const Wire__Wants *wants)
{
	if (wants->n_hooks > EXPSH_MAX_HOOKS)
		return false;
	if (wants->trace_points && !are_possible_points(wants->trace_points))
		return false;
	if (!is_off_or_at_least(wants->period, MICROSECOND) ||
	    !is_off_or_at_least(wants->interval, MILLISECOND) ||
	    !is_off_or_at_least(wants->wall_period, MILLISECOND))
		return false;
	array_each(each, wants->hooks, wants->n_hooks) {
		const Wire__Hook *hook = *each;
		if (hook->argument < EXPSH_RESULT || hook->argument >= 6 ||
		    hook->length > EXPSH_MAX_MEMORY)
			return false;
	}
	return true;
}

static struct error *await_start(struct worker *worker, const Wire__Start *start)
{
	ask(worker, MESSAGE(START, start, (Wire__Start *)start));
	TRY(exchange(worker, clock_now() + START_TIME));
	if (!worker->start_reply)
		return error_new("it hangs: it has not started in %d seconds",
				 (int)(START_TIME / SECOND));
	if (*worker->start_reply->error)
		return error_new("%s", worker->start_reply->error);
	TRY(describe_check(worker->start_reply->description));
	if (start->only_describes)
		return NULL;
	const Wire__Wants *wants = worker->start_reply->wants;
	if (!wants || !are_possible(wants))
		return error_new("it asks for what cannot be");
	return NULL;
}

struct error *worker_start(const struct worker_program *program, const Wire__Plugin *plugin,
			   const Wire__Start *start, driver_sink *sink, void *context,
			   Wire__Reply **reply, struct worker **ret)
{
	TRY(worker_program_check(program));
	struct worker *worker = NULL;
	TRY(worker_new(program->file->path, plugin, &worker));
	worker->sink = sink;
	worker->context = context;
	struct error *err = await_start(worker, start);
	if (err) {
		worker_stop(worker, false);
		return err;
	}
	*reply = take_ptr(worker->start_reply);
	*ret = worker;
	return NULL;
}

struct error *worker_describe(const struct worker_program *program, const Wire__Plugin *plugin,
			      Wire__Description **ret)
{
	cleanup_message Wire__Reply *reply = NULL;
	struct worker *worker = NULL;
	TRY(worker_start(program, plugin, BODY(Start, start, .only_describes = true), NULL, NULL,
			 &reply, &worker));
	worker_stop(worker, false);
	*ret = take_ptr(reply->description);
	return NULL;
}
