// The page's HTTP server.
#include "cli/gui/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "cli/common/text.h"
#include "cli/gui/answerer.h"
#include "cli/gui/overview.h"
#include "cli/gui/page.h"
#include "cli/shell/shell.h"

enum {
	TOKEN_BYTES = 16,
	MOST_CONNECTIONS = 64,
	IDLE_SECONDS = 30,
	MEMORY_A_CONNECTION = 256 << 10,
	TICK_MILLISECONDS = 1000
};

struct server {
	struct shell *shell;
	struct MHD_Daemon *daemon;
	uint16_t port;
	char *token;
	struct answerer answerer;
	uv_poll_t poll;
	uv_timer_t timer;
	int open_handles;
};

// A request whose answer is being made.
struct pending {
	struct server *server;
	struct MHD_Connection *connection;
	char *answer;
};

static char *random_text(void)
{
	unsigned char bytes[TOKEN_BYTES];
	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		abort();
	struct buffer text = { 0 };
	array_each(byte, bytes, sizeof(bytes))
		buffer_printf(&text, "%02x", *byte);
	return buffer_take(&text);
}

static void on_timer(uv_timer_t *timer)
{
	struct server *server = timer->data;
	MHD_UNSIGNED_LONG_LONG left;
	MHD_run(server->daemon);
	if (MHD_get_timeout(server->daemon, &left) == MHD_YES)
		uv_timer_start(timer, on_timer, MIN(left, TICK_MILLISECONDS), 0);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
	(void)status;
	(void)events;
	on_timer(&((struct server *)poll->data)->timer);
}

// Takes ownership of the body. Only a script that carries the nonce may run in it.
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
			       char *body, const char *nonce)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE);
	cleanup_free char *policy = page_policy(nonce);
	cleanup_free char *framed = xasprintf("%s; frame-ancestors 'none'", policy);
	cleanup_free char *full_type = xasprintf("%s; charset=utf-8", type);
	MHD_add_response_header(response, "Content-Type", full_type);
	MHD_add_response_header(response, "Content-Security-Policy", framed);
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
	return respond(connection, status, "text/plain", xasprintf("%s\n", why), NULL);
}

static enum MHD_Result send_page(struct MHD_Connection *connection, unsigned status)
{
	cleanup_free char *nonce = random_text();
	return respond(connection, status, "text/html", page_html(nonce, NULL), nonce);
}

// The page itself holds no data. Opened from an old bookmark, it asks for the new address.
static enum MHD_Result refuse_token(struct MHD_Connection *connection, const char *path)
{
	if (!strcmp(path, "/"))
		return send_page(connection, MHD_HTTP_FORBIDDEN);
	return refuse(connection, MHD_HTTP_FORBIDDEN,
		      "The token is missing or wrong. openGui prints the whole address.");
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name) ?: "";
}

// Compares without stopping at a difference, so that the time taken does not give the token away.
static bool has_token(const struct server *server, const char *given)
{
	size_t length = strlen(server->token);
	unsigned char difference = strlen(given) != length;
	for (size_t i = 0; i < length && *given; i++)
		difference |= *given++ ^ server->token[i];
	return !difference;
}

// Any port is accepted, since the near end of ssh -L may have another one.
static bool names_loopback(const char *host)
{
	const char *colon = strrchr(host, ':');
	uint32_t port;
	bool has_port = colon && id_parse(colon + 1, &port);
	cleanup_free char *name = xstrndup(host, has_port ? (size_t)(colon - host) : strlen(host));
	return !strcmp(name, "127.0.0.1") || !strcasecmp(name, "localhost") ||
	       !strcmp(name, "[::1]");
}

// Keeps out other sites, also one whose name has been made to resolve to this machine.
static bool is_own_page(struct MHD_Connection *connection)
{
	const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host") ?: "";
	const char *origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");
	cleanup_free char *own_origin = xasprintf("http://%s", host);
	return names_loopback(host) && (!origin || !strcmp(origin, own_origin));
}

static void on_answer(void *context, char *answer)
{
	struct pending *pending = context;
	pending->answer = answer;
	MHD_resume_connection(pending->connection);
	uv_timer_start(&pending->server->timer, on_timer, 0, 0);
}

static enum MHD_Result route(struct pending *pending, const char *path)
{
	static const struct {
		const char *path;
		enum question_kind kind;
	} routes[] = { { "/view", QUESTION_VIEW },
		       { "/compare", QUESTION_COMPARISON },
		       { "/coverage", QUESTION_COVERAGE } };
	struct MHD_Connection *connection = pending->connection;
	struct shell *shell = pending->server->shell;
	if (!strcmp(path, "/"))
		return send_page(connection, MHD_HTTP_OK);
	uint32_t id = shell->focus;
	if (*argument(connection, "x"))
		id_parse(argument(connection, "x"), &id);
	struct experiment *experiment = experiment_find(&shell->workspace, id);
	if (!strcmp(path, "/state")) {
		cleanup_json json_t *state = overview_state(&shell->workspace, experiment);
		return respond(connection, MHD_HTTP_OK, "application/json",
			       json_dumps(state, TEXT_JSON_FLAGS), NULL);
	}
	array_each(each, routes, LENGTH(routes)) {
		if (strcmp(path, each->path) != 0)
			continue;
		MHD_suspend_connection(connection);
		answerer_ask(&pending->server->answerer, experiment, each->kind,
			     argument(connection, "arguments"), on_answer, pending);
		return MHD_YES;
	}
	return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **state)
{
	(void)version;
	(void)body;
	struct server *server = context;
	struct pending *pending = *state;
	if (*body_size)
		return MHD_NO;
	if (pending && pending->answer)
		return respond(connection, MHD_HTTP_OK, "application/json",
			       take_ptr(pending->answer), NULL);
	if (!is_own_page(connection))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "expsh answers only its own page, at 127.0.0.1 or localhost.");
	if (!has_token(server, argument(connection, "token")))
		return refuse_token(connection, path);
	if (strcmp(method, "GET") != 0)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "The page can only read.");
	// libmicrohttpd calls once for the headers and again when the request is whole. An answer
	// in the first call would close the connection.
	if (!pending) {
		*state = NEW(struct pending, .server = server, .connection = connection);
		return MHD_YES;
	}
	return route(pending, path);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode code)
{
	(void)context;
	(void)connection;
	(void)code;
	cleanup_free struct pending *pending = take_ptr(*state);
	if (pending)
		free(pending->answer);
}

static struct error *listen_on(uint16_t *port, int *ret)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(*port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	cleanup_close int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, MOST_CONNECTIONS) ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }))
		return error_os(errno, "cannot listen on port %u", *port);
	*port = ntohs(address.sin_port);
	*ret = take_fd(&fd);
	return NULL;
}

struct error *server_start(struct shell *shell, uint16_t port, struct server **ret)
{
	int fd = -1;
	TRY(listen_on(&port, &fd));
	cleanup_free struct server *server = NEW(struct server, .shell = shell, .port = port,
						 .answerer.shell = shell, .open_handles = 2);
	server->daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
		(unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MEMORY_A_CONNECTION,
		MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
	if (!server->daemon)
		return error_new("cannot start the page's server");
	server->token = random_text();
	uv_timer_init(&shell->loop.uv, &server->timer);
	uv_poll_init(&shell->loop.uv, &server->poll,
		     MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
	server->poll.data = server;
	server->timer.data = server;
	uv_poll_start(&server->poll, UV_READABLE, on_ready);
	*ret = take_ptr(server);
	return NULL;
}

uint16_t server_port(const struct server *server)
{
	return server->port;
}

char *server_address(const struct server *server)
{
	return xasprintf("http://127.0.0.1:%u/?token=%s", server->port, server->token);
}

static void on_closed(uv_handle_t *handle)
{
	struct server *server = handle->data;
	server->open_handles--;
	if (!server->open_handles)
		free(server);
}

void server_stop(struct server *server)
{
	uv_close((uv_handle_t *)&server->poll, on_closed);
	uv_close((uv_handle_t *)&server->timer, on_closed);
	MHD_stop_daemon(server->daemon);
	free(server->token);
}
