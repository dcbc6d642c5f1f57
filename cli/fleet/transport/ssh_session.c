// Connects and logs in through libssh2.
#include "cli/fleet/transport/ssh_session.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "cli/fleet/transport/ssh_pump.h"
#include "cli/fleet/transport/ssh_trust.h"

static void session_free(struct ssh_connection *session)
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

DEFINE_CLEANUP(struct ssh_connection *, session_free)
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

// Waits for the server's first line here, where Ctrl-C works, and not inside libssh2.
static struct error *await_banner(const struct ssh_config *config, int cancel, int socket)
{
	TRY(carrier_await(socket, POLLIN, cancel, clock_now() + config->timeout));
	char line[32] = "";
	ssize_t length = recv(socket, line, sizeof(line) - 1, MSG_PEEK);
	// The two lines are those of OpenSSH before 9.8, and since.
	if (length > 0 && !starts_with(line, "Exceeded MaxStartups") &&
	    !starts_with(line, "Not allowed at this time"))
		return NULL;
	struct error *err = error_new("the server turns connections away");
	err->code = ECONNRESET;
	return err;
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
	if (!err)
		err = await_banner(config, cancel, *ret);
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

static struct error *log_in(struct ssh_connection *session, const struct ssh_config *config,
			    int cancel)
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
	if (!ssh_trust_address(ssh, config, known, session->socket))
		return unsupported("known_hosts has another key for the host's address");
	if (!ssh_trust_log_in(ssh, config))
		return unsupported("no key was accepted");
	// The command is a single word, so that every kind of login shell reads it alike.
	session->channel = libssh2_channel_open_session(ssh);
	if (!session->channel || libssh2_channel_exec(session->channel, "sh"))
		return unsupported("the server would not run sh");
	return NULL;
}

static void run_pump(struct carrier *carrier)
{
	ssh_pump_run(carrier, carrier->session);
	session_free(carrier->session);
}

struct error *ssh_session_open(const struct ssh_config *config, int cancel, struct carrier **ret)
{
	CLEANUP(session_free)
	struct ssh_connection *session = NEW(struct ssh_connection, .socket = -1);
	TRY(log_in(session, config, cancel));
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
		return error_os(errno, "cannot start a connection");
	TRY(carrier_start(ends[0], ends[1], run_pump, session, 0, ret));
	session = NULL;
	(*ret)->via = "libssh2";
	return NULL;
}
