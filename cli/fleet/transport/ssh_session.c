// A connection through libssh2.
#include "cli/fleet/transport/ssh_session.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "cli/fleet/transport/ssh_trust.h"

enum {
	PIECE = 32768
};

struct session {
	int socket;
	LIBSSH2_SESSION *ssh;
	LIBSSH2_CHANNEL *channel;
};

static void session_free(struct session *session)
{
	// With the socket shut, libssh2's goodbyes fail at once instead of waiting.
	shutdown(session->socket, SHUT_RDWR);
	if (session->ssh) {
		libssh2_session_set_blocking(session->ssh, 1);
		libssh2_session_free(session->ssh);
	}
	close_at_exit(&session->socket);
	free(session);
}

DEFINE_CLEANUP(struct session *, session_free)
DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)
DEFINE_CLEANUP(LIBSSH2_KNOWNHOSTS *, libssh2_knownhost_free)

static struct error *connect_to(const struct addrinfo *address, int cancel, int64_t deadline,
				int *ret)
{
	cleanup_close int fd =
		socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int code = 0;
	if (fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) != 0)
		code = errno;
	if (code == EINPROGRESS) {
		TRY(carrier_await(fd, POLLOUT, cancel, deadline));
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){ sizeof(code) });
	}
	if (code)
		return error_new("%s", strerror(code));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	*ret = take_fd(&fd);
	return NULL;
}

static struct error *open_socket(const struct ssh_config *config, int cancel, int *ret)
{
	CLEANUP(freeaddrinfo) struct addrinfo *addresses = NULL;
	struct addrinfo hints = { .ai_family = config->family, .ai_socktype = SOCK_STREAM };
	int code = getaddrinfo(config->hostname, config->port, &hints, &addresses);
	if (code)
		return error_new("cannot resolve the host name: %s", gai_strerror(code));
	struct error *err = NULL;
	for (const struct addrinfo *address = addresses; address && *ret < 0;
	     address = address->ai_next) {
		error_free(err);
		err = connect_to(address, cancel, clock_now() + config->timeout, ret);
	}
	// Wait for the server's banner here, where Ctrl-C works, and not inside libssh2.
	if (!err)
		err = carrier_await(*ret, POLLIN, cancel, clock_now() + config->timeout);
	// A busy sshd hangs up, or sends "Exceeded MaxStartups" in place of its banner.
	char first[4];
	if (!err && (recv(*ret, first, sizeof(first), MSG_PEEK) <= 0 || !memcmp(first, "Exce", 4)))
		err = error_os(ECONNRESET, "the server has too many connections starting");
	return error_wrap(err, "cannot connect to port %s", config->port);
}

static struct error *unsupported(const char *what)
{
	struct error *err = error_new(
		"%s\n  With OpenSSH's ssh installed, expsh can do whatever it can.", what);
	err->code = ENOTSUP;
	return err;
}

static bool choose_methods(LIBSSH2_SESSION *ssh, const struct ssh_config *config)
{
	const struct {
		int type;
		const char *allowed;
	} methods[] = {
		{ LIBSSH2_METHOD_KEX, config->kex },
		{ LIBSSH2_METHOD_CRYPT_CS, config->ciphers },
		{ LIBSSH2_METHOD_CRYPT_SC, config->ciphers },
		{ LIBSSH2_METHOD_MAC_CS, config->macs },
		{ LIBSSH2_METHOD_MAC_SC, config->macs },
	};
	array_each(method, methods, LENGTH(methods))
		if (method->allowed && !ssh_trust_limit(ssh, method->type, method->allowed))
			return false;
	return true;
}

static struct error *log_in(struct session *session, const struct ssh_config *config, int cancel)
{
	LIBSSH2_SESSION *ssh = libssh2_session_init();
	session->ssh = ssh;
	CLEANUP(libssh2_knownhost_free)
	LIBSSH2_KNOWNHOSTS *known = ssh ? ssh_trust_prepare(ssh, config) : NULL;
	if (!known)
		return unsupported("the host's key is not in known_hosts");
	if (!choose_methods(ssh, config))
		return unsupported("libssh2 has none of the configured algorithms");
	TRY(open_socket(config, cancel, &session->socket));
	libssh2_session_set_timeout(ssh, config->timeout / MILLISECOND);
	if (libssh2_session_handshake(ssh, session->socket))
		return unsupported("the SSH handshake failed");
	if (!ssh_trust_host(ssh, config, known))
		return unsupported("the host's key differs from the one in known_hosts");
	if (!ssh_trust_log_in(ssh, config))
		return unsupported("no key was accepted");
	// The command is a single word, so that every kind of login shell reads it alike.
	session->channel = libssh2_channel_open_session(ssh);
	if (!session->channel || libssh2_channel_exec(session->channel, "sh"))
		return unsupported("the server would not run sh");
	libssh2_session_set_blocking(ssh, 0);
	return NULL;
}

#define ENDING_PATIENCE SECOND
#define SIGNAL_STATUS 128

// Copies bytes between the carrier's socket and the SSH channel: up to the host, and down from it.
struct pump {
	struct carrier *carrier;
	struct session *session;
	struct buffer up, down;
	enum {
		OPEN,
		ENDING,
		ENDED
	} upward;
	bool failed;
};

// Notes a failure in the result of a libssh2 read, and returns whether any bytes were read.
static bool check_read(struct pump *pump, ssize_t result)
{
	pump->failed |= result < 0 && result != LIBSSH2_ERROR_EAGAIN;
	return result > 0;
}

// pump_up and pump_down return whether they moved any bytes.
static bool pump_up(struct pump *pump)
{
	LIBSSH2_CHANNEL *channel = pump->session->channel;
	if (pump->upward == OPEN && !pump->up.size) {
		ssize_t got = buffer_read(&pump->up, pump->carrier->far_fd);
		if (!got || (got < 0 && errno != EAGAIN))
			pump->upward = ENDING;
	}
	if (!pump->up.size) {
		if (pump->upward == ENDING &&
		    libssh2_channel_send_eof(channel) != LIBSSH2_ERROR_EAGAIN)
			pump->upward = ENDED;
		return false;
	}
	ssize_t sent =
		libssh2_channel_write(channel, buffer_text(&pump->up), MIN(pump->up.size, PIECE));
	// A failed write does not end the pump: the command's last output is still to be read.
	if (sent < 0 && sent != LIBSSH2_ERROR_EAGAIN) {
		buffer_clear(&pump->up);
		pump->upward = ENDED;
	}
	if (sent > 0)
		buffer_consume(&pump->up, sent);
	return sent > 0;
}

static bool pump_down(struct pump *pump)
{
	LIBSSH2_CHANNEL *channel = pump->session->channel;
	char bytes[PIECE];
	if (pump->down.size) {
		ssize_t wrote = send(pump->carrier->far_fd, buffer_text(&pump->down),
				     pump->down.size, MSG_NOSIGNAL);
		if (wrote > 0)
			buffer_consume(&pump->down, wrote);
		else if (errno != EAGAIN)
			buffer_consume(&pump->down, pump->down.size);
		return wrote > 0;
	}
	ssize_t said = libssh2_channel_read_stderr(channel, bytes, sizeof(bytes));
	if (check_read(pump, said))
		carrier_complain(pump->carrier, bytes, said);
	ssize_t got = libssh2_channel_read(channel, bytes, sizeof(bytes));
	if (check_read(pump, got))
		buffer_append(&pump->down, bytes, got);
	// That read may have queued packets of the other stream, which poll would know nothing of.
	return said > 0 || got > 0 || (!pump->failed && libssh2_poll_channel_read(channel, 1) > 0);
}

// Waits until the carrier's socket or the network is ready. Returns false if the pump is to stop.
static bool wait_for_either(const struct pump *pump)
{
	short shell_events = 0;
	short network_events = 0;
	if (pump->upward == OPEN && !pump->up.size)
		shell_events |= POLLIN;
	if (pump->down.size)
		shell_events |= POLLOUT;
	else
		network_events |= POLLIN;
	if (libssh2_session_block_directions(pump->session->ssh) & LIBSSH2_SESSION_BLOCK_OUTBOUND)
		network_events |= POLLOUT;

	struct pollfd fds[] = {
		{ .fd = pump->carrier->abort, .events = POLLIN },
		{ .fd = shell_events ? pump->carrier->far_fd : -1, .events = shell_events },
		{ .fd = network_events ? pump->session->socket : -1, .events = network_events },
	};
	poll(fds, LENGTH(fds), -1);
	return !fds[0].revents;
}

// sshd tells how a command has ended only after the end of its output.
static void note_ending(const struct pump *pump)
{
	LIBSSH2_CHANNEL *channel = pump->session->channel;
	int64_t deadline = clock_now() + ENDING_PATIENCE;
	while (!pump->failed && libssh2_channel_wait_closed(channel) == LIBSSH2_ERROR_EAGAIN) {
		cleanup_error struct error *err = carrier_await(pump->session->socket, POLLIN,
								pump->carrier->abort, deadline);
		if (err)
			break;
	}
	cleanup_free char *signal = NULL;
	libssh2_channel_get_exit_signal(channel, &signal, NULL, NULL, NULL, NULL, NULL);
	cleanup_free char *words = NULL;
	// Where the login shell has stayed in between, the signal is in its exit status.
	int status = libssh2_channel_get_exit_status(channel);
	if (signal)
		words = xasprintf("\nthe agent was killed by SIG%s", signal);
	else if (status > SIGNAL_STATUS && status < SIGNAL_STATUS + NSIG)
		words = xasprintf("\nthe agent was killed by signal %d", status - SIGNAL_STATUS);
	else if (pump->failed)
		words = xstrdup(
			"\nthe SSH connection broke: sshd has ended, or the network failed");
	if (words)
		carrier_complain(pump->carrier, words, strlen(words));
}

static void run_pump(struct carrier *carrier)
{
	struct pump pump = { .carrier = carrier, .session = carrier->session };
	for (;;) {
		bool moved = pump_up(&pump);
		moved |= pump_down(&pump);
		if (moved)
			continue;
		// Reading may have opened the window that a write was waiting for.
		if (pump.up.size && pump_up(&pump))
			continue;
		if (pump.up.size && !pump.down.size &&
		    libssh2_poll_channel_read(pump.session->channel, 0) > 0)
			continue;
		bool over = pump.failed || libssh2_channel_eof(pump.session->channel);
		if (over && !pump.down.size)
			break;
		if (!wait_for_either(&pump))
			break;
	}
	if (pump.failed || (pump.upward == OPEN && libssh2_channel_eof(pump.session->channel)))
		note_ending(&pump);
	buffer_clear(&pump.up);
	buffer_clear(&pump.down);
	session_free(pump.session);
}

struct error *ssh_session_open(const struct ssh_config *config, int cancel, struct carrier **ret)
{
	CLEANUP(session_free) struct session *session = NEW(struct session, .socket = -1);
	TRY(log_in(session, config, cancel));
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return error_os(errno, "cannot start a connection");
	TRY(carrier_start(ends[0], ends[1], run_pump, session, 0, ret));
	session = NULL;
	(*ret)->via = "libssh2";
	return NULL;
}
