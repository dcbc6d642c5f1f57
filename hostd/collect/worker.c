// A plugin's worker process, from the outside.
#include "hostd/collect/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "hostd/channel/channel.h"
#include "hostd/collect/plugin.h"
#include "hostd/kernel/task.h"
#include "protocol/describe.h"

#define START_TIME (3 * SECOND)
#define HANG_TIME (5 * SECOND)
#define CATCH_UP_TIME (300 * MILLISECOND)

enum {
	MEMORY_LIMIT_MB = 512,
	BACKLOG_LIMIT = 8 << 20,
	RECORDS_AN_EVENT = 10000,
	EVENTS_A_RECEIPT = 64,
	READS_AN_EXCHANGE = 64,
	SPARE_DESCRIPTOR = 10,
};

struct worker {
	pid_t pid;
	struct channel channel;
	int output;
	char *printed;
	bool has_printed;
	driver_sink *sink;
	void *context;
	Wire__Reply *started;

	// Now and then it is asked for a receipt, which it gives when it has got that far.
	uint64_t asked, answered;
	size_t unasked; // events since the last
	size_t records; // since its last receipt
	int64_t waiting_since, weighed_at;
};

static int spawn(int channel, int code, int output, pid_t *ret)
{
	// Out of the way first, so that no descriptor is overwritten before its turn.
	cleanup_close int high_channel = fcntl(channel, F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR);
	cleanup_close int high_code = fcntl(code, F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, high_channel, PLUGIN_CHANNEL);
	posix_spawn_file_actions_adddup2(&actions, high_code, PLUGIN_CODE);
	int result = posix_spawn(ret, "/proc/self/exe", &actions, &attributes,
				 (char *[]){ "expsh-worker", "--worker", NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

static struct error *worker_new(const Wire__Plugin *plugin, struct worker **ret)
{
	// The plugin lives in memory, so it needs no folder that is writable and not noexec.
	cleanup_close int code = memfd_create("plugin", MFD_CLOEXEC);
	TRY(file_write_all(code, plugin->code.data, plugin->code.len));
	int line[2] = { -1, -1 }, output[2] = { -1, -1 };
	int failed = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) ||
				     pipe2(output, O_CLOEXEC | O_NONBLOCK)
			     ? errno
			     : 0;
	cleanup_close int ours = line[0], theirs = line[1], heard = output[0], said = output[1];
	pid_t pid = 0;
	if (failed || (failed = spawn(theirs, code, said, &pid)))
		return error_os(failed, "cannot start its process");
	*ret = NEW(struct worker, .pid = pid, .output = take_fd(&heard));
	int fd = take_fd(&ours);
	channel_init(&(*ret)->channel, fd, fd);
	return NULL;
}

static void ask(struct worker *worker, Wire__Message *message)
{
	if (worker->asked == worker->answered)
		worker->waiting_since = clock_now();
	message->id = ++worker->asked;
	worker->unasked = 0;
	frame_pack(&worker->channel.out, message);
}

bool worker_deliver(struct worker *worker, const Wire__Event *event)
{
	if (worker->channel.out.size > BACKLOG_LIMIT)
		return false;
	frame_pack(&worker->channel.out, MESSAGE(EVENT, event, (Wire__Event *)event));
	if (++worker->unasked == EVENTS_A_RECEIPT)
		ask(worker, MESSAGE(FLUSH, flush, BODY(Flush, flush)));
	return true;
}

bool worker_is_busy(const struct worker *worker)
{
	return worker->asked > worker->answered || worker->unasked;
}

static struct error *explain_end(struct worker *worker)
{
	int status = 0;
	kill(-worker->pid, SIGKILL);
	waitpid(worker->pid, &status, 0);
	worker->pid = 0;
	if (WIFEXITED(status))
		return error_new("it exited, with status %d", WEXITSTATUS(status));
	return WTERMSIG(status) == SIGKILL
		       ? error_new("it was killed, or wrote to its line to the agent")
		       : error_new("it crashed: %s", strsignal(WTERMSIG(status)));
}

static struct error *take_messages(struct worker *worker)
{
	for (Wire__Message *message; (message = channel_next(&worker->channel));
	     message_free(message)) {
		if (message->body_case == WIRE__MESSAGE__BODY_RECORD && worker->sink) {
			worker->records++;
			worker->sink(worker->context, message->record);
		} else if (message->body_case == WIRE__MESSAGE__BODY_REPLY &&
			   message->id == worker->answered + 1) {
			if (!worker->answered++)
				worker->started = take_ptr(message->reply);
			worker->records = 0;
			worker->waiting_since = clock_now();
		}
	}
	if (worker->records > (size_t)RECORDS_AN_EVENT * EVENTS_A_RECEIPT)
		return error_new("it floods: over %d records for an event", RECORDS_AN_EVENT);
	return worker->channel.closed ? explain_end(worker) : NULL;
}

static void drain_output(struct worker *worker)
{
	cleanup_buffer struct buffer text = { 0 };
	if (buffer_read(&text, worker->output) > 0 && !worker->has_printed) {
		worker->printed =
			xstrndup(buffer_text(&text), MIN(strcspn(buffer_text(&text), "\n"), 200));
		worker->has_printed = true;
	}
}

static struct error *weigh(struct worker *worker)
{
	char text[128], *resident;
	if (clock_now() - worker->weighed_at < SLICE / 2)
		return NULL;
	worker->weighed_at = clock_now();
	drain_output(worker);
	if (task_read(worker->pid, worker->pid, "statm", text, sizeof(text)) &&
	    (resident = strchr(text, ' ')) &&
	    strtoll(resident, NULL, 10) * getpagesize() > (int64_t)MEMORY_LIMIT_MB << 20)
		return error_new("it leaks: its memory is over the limit of %d MB",
				 MEMORY_LIMIT_MB);
	return NULL;
}

static struct error *exchange(struct worker *worker, int64_t deadline)
{
	if (worker->unasked)
		ask(worker, MESSAGE(FLUSH, flush, BODY(Flush, flush)));
	for (int left = READS_AN_EXCHANGE; left > 0 || clock_now() < deadline; left--) {
		struct pollfd fds[2];
		channel_poll_on(&worker->channel, fds);
		int ready = poll(fds, LENGTH(fds),
				 worker_is_busy(worker)
					 ? clock_poll_timeout(MIN(deadline, clock_now() + SLICE))
					 : 0);
		channel_transfer(&worker->channel, fds);
		TRY(take_messages(worker));
		TRY(weigh(worker));
		if (ready <= 0 && (!worker_is_busy(worker) || clock_now() >= deadline))
			break;
	}
	return NULL;
}

struct error *worker_exchange(struct worker *worker, bool wait)
{
	TRY(exchange(worker, wait ? clock_now() + CATCH_UP_TIME : 0));
	if (worker_is_busy(worker) && clock_now() - worker->waiting_since > HANG_TIME)
		return error_new("it %s: no answer for %d seconds",
				 worker->records > RECORDS_AN_EVENT ? "floods" : "hangs",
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
		error_free(explain_end(worker));
	channel_close(&worker->channel);
	close(worker->output);
	message_free(worker->started);
	free(worker->printed);
	free(worker);
}

static struct error *check_wants(const Wire__Wants *wants)
{
	bool fits = wants && (!wants->period || wants->period >= MICROSECOND) &&
		    (!wants->interval || wants->interval >= MILLISECOND) &&
		    (!wants->wall_period || wants->wall_period >= MILLISECOND);
	array_each(hook, wants ? wants->hooks : NULL, wants->n_hooks)
		fits &= (*hook)->argument >= EXPSH_RESULT && (*hook)->argument < 6 &&
			(*hook)->length <= EXPSH_MAX_MEMORY;
	return fits ? NULL : error_new("it asks for what cannot be");
}

static struct error *await_start(struct worker *worker, const Wire__Start *start)
{
	ask(worker, MESSAGE(START, start, (Wire__Start *)start));
	TRY(exchange(worker, clock_now() + START_TIME));
	if (!worker->started)
		return error_new("it hangs: it has not started in %d seconds",
				 (int)(START_TIME / SECOND));
	if (*worker->started->error)
		return error_new("%s", worker->started->error);
	TRY(describe_check(worker->started->description));
	return start->only_describes ? NULL : check_wants(worker->started->wants);
}

struct error *worker_start(const Wire__Plugin *plugin, const Wire__Start *start, driver_sink *sink,
			   void *context, Wire__Reply **reply, struct worker **ret)
{
	struct worker *worker = NULL;
	TRY(worker_new(plugin, &worker));
	struct error *err = await_start(worker, start);
	if (err) {
		worker_stop(worker, false);
		return err;
	}
	worker->sink = sink;
	worker->context = context;
	*reply = take_ptr(worker->started);
	*ret = worker;
	return NULL;
}

struct error *worker_describe(const Wire__Plugin *plugin, Wire__Description **ret)
{
	cleanup_message Wire__Reply *reply = NULL;
	struct worker *worker = NULL;
	TRY(worker_start(plugin, BODY(Start, start, .only_describes = true), NULL, NULL, &reply,
			 &worker));
	worker_stop(worker, false);
	*ret = take_ptr(reply->description);
	return NULL;
}
