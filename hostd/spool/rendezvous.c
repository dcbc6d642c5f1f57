// How a new connection reaches the agent that has gone on without a shell.
#include "hostd/spool/rendezvous.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/hash.h"

#define LAST_BYTES_PATIENCE (5 * SECOND)

enum {
	BACKLOG = 16,
	MOST_BUFFERED = 1 << 20
};

struct address {
	struct sockaddr_un name;
	socklen_t size;
};

// A node's name can be longer than a socket's, so only its hash is used.
static struct address address_of(uint64_t key, const char *node)
{
	unsigned hash;
	HASH_VALUE(node, strlen(node), hash);
	struct address address = { .name.sun_family = AF_UNIX };
	int length = snprintf(address.name.sun_path + 1, sizeof(address.name.sun_path) - 1,
			      "expsh-%u-%016" PRIx64 "-%08x", geteuid(), key, hash);
	address.size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	return address;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool is_from_this_user(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       peer.uid == geteuid();
}

struct error *rendezvous_listen(uint64_t key, const char *node, int *ret)
{
	struct address address = address_of(key, node);
	cleanup_close int fd = new_socket();
	if (fd < 0 || bind(fd, &address.name, address.size) || listen(fd, BACKLOG))
		return error_os(errno, "cannot wait for a later shell");
	*ret = take_fd(&fd);
	return NULL;
}

bool rendezvous_is_taken(uint64_t key, const char *node)
{
	cleanup_close int fd = -1;
	cleanup_error struct error *err = rendezvous_listen(key, node, &fd);
	return err && err->code == EADDRINUSE;
}

int rendezvous_accept(int listener)
{
	for (;;) {
		cleanup_close int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (fd < 0 || is_from_this_user(fd))
			return take_fd(&fd);
	}
}

struct error *rendezvous_connect(uint64_t key, const char *node, int *ret)
{
	struct address address = address_of(key, node);
	cleanup_close int fd = new_socket();
	if (fd < 0 || connect(fd, &address.name, address.size))
		return error_os(errno, "cannot reach the agent that collects unattended");
	if (!is_from_this_user(fd))
		return error_new("another user's program has taken the place of the agent that "
				 "collects unattended");
	*ret = take_fd(&fd);
	return NULL;
}

static void pass_on(struct channel *from, struct channel *to)
{
	buffer_append(&to->out, buffer_text(&from->in), from->in.size);
	buffer_clear(&from->in);
	channel_flush(to);
}

void rendezvous_relay(struct channel *shell, int waiting_agent)
{
	struct channel agent;
	channel_init(&agent, waiting_agent, waiting_agent);
	pass_on(shell, &agent);
	while (!shell->closed && !agent.closed) {
		struct pollfd fds[4];
		channel_poll_on(shell, fds);
		channel_poll_on(&agent, fds + 2);
		// With no events asked for, poll still reports that the other end has gone.
		if (agent.out.size > MOST_BUFFERED)
			fds[0].events = 0;
		if (shell->out.size > MOST_BUFFERED)
			fds[2].events = 0;
		poll(fds, LENGTH(fds), -1);
		channel_transfer(shell, fds);
		channel_transfer(&agent, fds + 2);
		pass_on(shell, &agent);
		pass_on(&agent, shell);
	}
	channel_close(&agent);
	channel_drain(shell, clock_now() + LAST_BYTES_PATIENCE);
}
