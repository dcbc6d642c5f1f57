// The connection to one host's agent.
#include "cli/fleet/host.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include "cli/fleet/fanout.h"
#include "cli/fleet/transport/carrier.h"
#include "cli/fleet/transport/payload.h"

enum {
	FIRST_PONGS = 3,
	PINGS_A_SILENCE = 20,
	PINGS_TO_WORRY = 4,
	READ_SIZE = 65536,
};

// The work of a connecting thread.
struct attempt {
	pthread_t thread;
	struct host *host;
	char *job;
	bool in_background;
	int cancel;
	bool cancelled, wanted_again;
	struct carrier *carrier;
	struct error *error;
	atomic_bool done;
};

struct host *host_new(struct fleet *fleet, const char *name)
{
	// An agent that has outlived another shell may still answer that shell's requests.
	return NEW(struct host, .name = xstrdup(name), .fleet = fleet, .last_call = random());
}

static void free_handle(uv_handle_t *handle)
{
	free(handle);
}

static void forget_programs(struct host *host)
{
	idset_clear(&host->plugins);
	host->has_worker = false;
	host->has_encoder = false;
}

static void disconnect(struct host *host)
{
	if (host->pipe)
		uv_close((uv_handle_t *)take_ptr(host->pipe), free_handle);
	if (host->carrier)
		carrier_free(take_ptr(host->carrier));
	forget_programs(host);
	host->state = HOST_DOWN;
}

void host_lose(struct host *host, const char *why)
{
	const struct fleet_handlers *handlers = &host->fleet->handlers;
	bool was_up = host->state == HOST_UP;
	string_set(&host->failure, why);
	disconnect(host);
	if (was_up && !host->leaving)
		handlers->on_host_lost(handlers->context, host);
	fanout_host_lost(host);
}

struct sending {
	uv_write_t request;
	struct buffer bytes;
};

// A failed write is ignored: the next read fails too, and has the agent's error output to show.
static void on_sent(uv_write_t *request, int status)
{
	(void)status;
	buffer_clear(&((struct sending *)request)->bytes);
	free(request);
}

void host_send(struct host *host, const Wire__Message *message)
{
	if (!host->pipe)
		return;
	struct sending *sending = NEW(struct sending, 0);
	frame_pack(&sending->bytes, message);
	uv_buf_t bytes = uv_buf_init(sending->bytes.memory, sending->bytes.size);
	if (uv_write(&sending->request, (uv_stream_t *)host->pipe, &bytes, 1, on_sent))
		on_sent(&sending->request, 0);
}

unsigned host_machine(const struct host *host)
{
	return host->hello ? host->hello->machine : 0;
}

ProtobufCBinaryData host_worker_program(const struct host *host)
{
	const struct payload_file *file = &payload_for(host_machine(host))->worker;
	return (ProtobufCBinaryData){ file->size, (uint8_t *)file->bytes };
}

ProtobufCBinaryData host_event_encoder(const struct host *host)
{
	const struct payload_file *file = &payload_for(host_machine(host))->encoder;
	return (ProtobufCBinaryData){ file->size, (uint8_t *)file->bytes };
}

void host_expect_to_stay(struct host *host)
{
	forget_programs(host);
	// ssh would wait for the agent's end, and killing it does the agent no harm.
	if (host->carrier && strcmp(host->carrier->via, "ssh") != 0)
		carrier_let_stay(host->carrier, true);
}

bool host_has_hostname(const struct host *host, const char *name)
{
	if (!host->hello)
		return false;
	const char *at = strrchr(name, '@');
	const char *bare = at ? at + 1 : name;
	size_t length = strcspn(host->hello->hostname, ".");
	return strcspn(bare, ".") == length && !strncmp(host->hello->hostname, bare, length);
}

void host_send_worker(struct host *host)
{
	if (!host->pipe || host->has_worker)
		return;
	host_send(host, MESSAGE(WORKER, worker, host_worker_program(host)));
	host->has_worker = true;
}

void host_send_event_encoder(struct host *host)
{
	if (!host->pipe || host->has_encoder)
		return;
	host_send(host, MESSAGE(EVENT_ENCODER, event_encoder, host_event_encoder(host)));
	host->has_encoder = true;
}

static void ping(struct host *host)
{
	struct fleet *fleet = host->fleet;
	host->next_ping = clock_now() + fleet->silence / PINGS_A_SILENCE;
	host_send(host, MESSAGE(PING, ping,
				BODY(Ping, ping, .sent = fleet_now(fleet),
				     .offset = host->offset.value, .silence = fleet->silence)));
}

static void on_pong(struct host *host, const Wire__Pong *pong)
{
	int64_t now = fleet_now(host->fleet);
	if (pong->sent < 0 || pong->sent > now || pong->agent_time < 0)
		return;
	int64_t before = host->offset.value;
	offset_measure(&host->offset, pong->sent, pong->agent_time, now, host->state == HOST_UP);
	host->pongs++;
	host->alive_at = MAX(host->alive_at, pong->sent);
	if (host->state == HOST_UP && host->offset.value != before)
		host_send(host, MESSAGE(OFFSET, offset, host->offset.value));
	if (host->state != HOST_GREETING)
		return;
	ping(host);
	if (host->pongs >= FIRST_PONGS && host->hello)
		host->state = HOST_UP;
}

static void dispatch(struct host *host, Wire__Message *taken)
{
	const struct fleet_handlers *handlers = &host->fleet->handlers;
	cleanup_message Wire__Message *message = taken;
	if (message->body_case == WIRE__MESSAGE__BODY_PONG)
		on_pong(host, message->pong);
	else if (message->body_case == WIRE__MESSAGE__BODY_HELLO && !host->hello)
		host->hello = take_ptr(message->hello);
	else if (message->body_case == WIRE__MESSAGE__BODY_REPLY)
		fanout_on_reply(host, message->id, take_ptr(message->reply));
	else
		handlers->on_report(handlers->context, host, take_ptr(message));
}

static void give_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
	(void)suggested;
	struct host *host = handle->data;
	*room = uv_buf_init(buffer_reserve(&host->in, READ_SIZE), READ_SIZE);
}

static void on_read(uv_stream_t *stream, ssize_t got, const uv_buf_t *room)
{
	(void)room;
	struct host *host = stream->data;
	if (got < 0) {
		carrier_wait(host->carrier, clock_now() + 20 * MILLISECOND);
		cleanup_free char *words = carrier_last_words(host->carrier);
		host_lose(host, *words ? words
				       : "the connection closed without a message: the agent or "
					 "its sshd was killed, or the host went down");
		return;
	}
	buffer_commit(&host->in, got);
	host->unanswered = 0;
	while (host->pipe) {
		Wire__Message *message;
		cleanup_error struct error *err =
			error_wrap(frame_unpack(&host->in, &message), "the agent misbehaves");
		if (err)
			host_lose(host, err->message);
		if (!message)
			break;
		dispatch(host, message);
	}
	if (!host->in.size) // so that a thousand idle hosts hold no buffers
		buffer_clear(&host->in);
}

static void *run_attempt(void *argument)
{
	struct attempt *attempt = argument;
	struct host *host = attempt->host;
	struct transport *transport = &host->fleet->transport;
	if (attempt->in_background)
		attempt->error = transport_connect_in_background(
			transport, host->name, attempt->job, attempt->cancel, &attempt->carrier);
	else
		attempt->error = transport_connect(transport, host->name, attempt->job,
						   attempt->cancel, &attempt->carrier);
	attempt->done = true;
	uv_async_send(&host->fleet->connected);
	return NULL;
}

void host_connect(struct host *host, bool in_background)
{
	if (host->attempt)
		host->attempt->wanted_again = host->attempt->cancelled;
	if (host->state != HOST_DOWN)
		return;
	struct attempt *attempt =
		NEW(struct attempt, .host = host, .job = xstrdup(host->job ?: ""),
		    .in_background = in_background, .cancel = eventfd(0, EFD_CLOEXEC));
	int code;
	if (attempt->cancel < 0)
		code = errno;
	else
		code = carrier_start_thread(&attempt->thread, run_attempt, attempt);
	if (code) {
		string_set(&host->failure, strerror(code));
		close_at_exit(&attempt->cancel);
		free(attempt->job);
		free(attempt);
		return;
	}
	host->attempt = attempt;
	host->state = HOST_CONNECTING;
}

void host_cancel(struct host *host)
{
	if (!host->attempt)
		return;
	host->attempt->cancelled = true;
	host->attempt->wanted_again = false;
	eventfd_write(host->attempt->cancel, 1);
}

// Joins the connecting thread and takes its result. Returns whether another attempt is wanted.
static bool finish_attempt(struct host *host)
{
	cleanup_free struct attempt *attempt = take_ptr(host->attempt);
	pthread_join(attempt->thread, NULL);
	close(attempt->cancel);
	host->carrier = attempt->carrier;
	host->state = HOST_DOWN;
	string_set(&host->failure, attempt->error ? attempt->error->message : NULL);
	host->is_refused = attempt->error && !*attempt->job && transport_is_refusal(attempt->error);
	error_free(attempt->error);
	free(attempt->job);
	return attempt->wanted_again;
}

void host_take_connection(struct host *host)
{
	if (!host->attempt || !host->attempt->done)
		return;
	bool again = finish_attempt(host);
	if (!host->carrier) {
		if (again)
			host_connect(host, false);
		return;
	}
	buffer_clear(&host->in);
	message_free(take_ptr(host->hello));
	host->pongs = host->unanswered = 0;
	host->offset = (struct offset){ 0 };
	host->state = HOST_GREETING;
	host->pipe = NEW(uv_pipe_t, .data = host);
	uv_pipe_init(&host->fleet->loop->uv, host->pipe, false);
	uv_pipe_open(host->pipe, fcntl(host->carrier->fd, F_DUPFD_CLOEXEC, 0));
	uv_read_start((uv_stream_t *)host->pipe, give_room, on_read);
	ping(host);
}

// Pings are counted instead of time, so that a shell which was itself held up blames nobody.
void host_tick(struct host *host)
{
	if (!host->pipe || clock_now() < host->next_ping)
		return;
	int64_t silence = host->fleet->silence;
	host->unanswered++;
	if (host->unanswered > PINGS_A_SILENCE) {
		cleanup_free char *time = duration_format(silence);
		cleanup_free char *why = xasprintf("no answer for %s", time);
		host_lose(host, why);
		return;
	}
	if (host->unanswered == PINGS_TO_WORRY && host->state == HOST_UP)
		fleet_warn_of(host->fleet, host->name, " is not answering");
	ping(host);
}

static void on_shut(uv_shutdown_t *request, int status)
{
	(void)status;
	free(request);
}

void host_say_goodbye(struct host *host)
{
	host_cancel(host);
	host->leaving = true;
	if (!host->pipe)
		return;
	uv_shutdown_t *request = NEW(uv_shutdown_t, 0);
	if (uv_shutdown(request, (uv_stream_t *)host->pipe, on_shut) != 0)
		free(request);
}

void host_reset(struct host *host)
{
	if (host->attempt)
		finish_attempt(host);
	host_lose(host, "its agent was ended");
	host->leaving = false;
	host->stays = false;
}

bool host_is_leaving(const struct host *host)
{
	return host->pipe && !host->stays && !host_is_silent(host);
}

bool host_is_silent(const struct host *host)
{
	return host->unanswered >= PINGS_TO_WORRY;
}

void host_free(struct host *host)
{
	if (host->attempt)
		finish_attempt(host);
	disconnect(host);
	buffer_clear(&host->in);
	message_free(host->hello);
	rank_names_clear(&host->ranks);
	free(host->failure);
	free(host->job);
	free(host->name);
	free(host);
}
