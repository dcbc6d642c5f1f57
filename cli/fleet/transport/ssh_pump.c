// Copies bytes between a carrier's socket and a libssh2 channel: up to the host, and down from it.
//
// libssh2 has room for one half-sent packet. While that waits for a full link, every other packet
// fails, such as the answer to a new key exchange. So libssh2 never writes to the network itself:
// its packets go whole into a queue here, and new data is given to it only when that is empty.
#include "cli/fleet/transport/ssh_pump.h"

#include <poll.h>
#include <sys/socket.h>

#define ENDING_PATIENCE SECOND

enum {
	PIECE = 32768,
	SIGNAL_STATUS = 128 // a shell adds this to the signal that has killed its command
};

struct pump {
	struct carrier *carrier;
	struct ssh_connection *connection;
	struct buffer up, down;
	struct buffer packets; // encrypted, and not yet taken by the network
	enum {
		OPEN,
		ENDING,
		ENDED
	} upward;
	bool has_moved; // some bytes, in the present round
	bool failed;
};

static LIBSSH2_SEND_FUNC(queue_packet)
{
	(void)socket;
	(void)flags;
	struct pump *pump = *abstract;
	if (!pump)
		return -EPIPE;
	buffer_append(&pump->packets, buffer, length);
	return (ssize_t)length;
}

// Any call of libssh2 may take in a packet that another call was waiting for, and poll would then
// know nothing of it. Bytes from the network therefore count as movement.
static LIBSSH2_RECV_FUNC(receive_packets)
{
	struct pump *pump = *abstract;
	ssize_t got = recv(socket, buffer, length, flags);
	if (got < 0)
		return -errno;
	if (pump && got > 0)
		pump->has_moved = true;
	return got;
}

static void take_over_network(struct pump *pump)
{
	LIBSSH2_SESSION *ssh = pump->connection->ssh;
	*libssh2_session_abstract(ssh) = pump;
	libssh2_session_set_blocking(ssh, 0);
#if LIBSSH2_VERSION_NUM >= 0x010b01
	libssh2_session_callback_set2(ssh, LIBSSH2_CALLBACK_SEND,
				      (libssh2_cb_generic *)queue_packet);
	libssh2_session_callback_set2(ssh, LIBSSH2_CALLBACK_RECV,
				      (libssh2_cb_generic *)receive_packets);
#else
	libssh2_session_callback_set(ssh, LIBSSH2_CALLBACK_SEND, queue_packet);
	libssh2_session_callback_set(ssh, LIBSSH2_CALLBACK_RECV, receive_packets);
#endif
}

// Sends as much of the buffer as the socket takes. If its reader has gone, the bytes are dropped:
// what the other direction still has to deliver matters more, and the end is noticed there.
static void send_some(struct pump *pump, struct buffer *bytes, int socket)
{
	if (!bytes->size)
		return;
	ssize_t sent = send(socket, buffer_text(bytes), bytes->size, MSG_NOSIGNAL);
	if (sent < 0 && errno == EAGAIN)
		return;
	buffer_consume(bytes, sent < 0 ? bytes->size : (size_t)sent);
	pump->has_moved = true;
}

static void write_channel(struct pump *pump)
{
	LIBSSH2_CHANNEL *channel = pump->connection->channel;
	if (pump->upward == OPEN && !pump->up.size) {
		ssize_t got = buffer_read(&pump->up, pump->carrier->far_fd);
		if (!got || (got < 0 && errno != EAGAIN))
			pump->upward = ENDING;
	}
	if (pump->packets.size)
		return;
	if (!pump->up.size) {
		if (pump->upward == ENDING &&
		    libssh2_channel_send_eof(channel) != LIBSSH2_ERROR_EAGAIN)
			pump->upward = ENDED;
		return;
	}
	ssize_t sent =
		libssh2_channel_write(channel, buffer_text(&pump->up), MIN(pump->up.size, PIECE));
	// A failed write does not end the pump: the command's last output is still to be read.
	if (sent < 0 && sent != LIBSSH2_ERROR_EAGAIN) {
		buffer_clear(&pump->up);
		pump->upward = ENDED;
	}
	if (sent > 0) {
		buffer_consume(&pump->up, sent);
		pump->has_moved = true;
	}
}

// Returns how many bytes it has read from the channel's standard output (0) or error (1).
static size_t read_stream(struct pump *pump, int stream, char bytes[PIECE])
{
	ssize_t got = libssh2_channel_read_ex(pump->connection->channel, stream, bytes, PIECE);
	if (got < 0 && got != LIBSSH2_ERROR_EAGAIN)
		pump->failed = true;
	if (got <= 0)
		return 0;
	pump->has_moved = true;
	return (size_t)got;
}

static void read_channel(struct pump *pump)
{
	if (pump->down.size)
		return;
	char bytes[PIECE];
	size_t size = read_stream(pump, SSH_EXTENDED_DATA_STDERR, bytes);
	if (size)
		carrier_complain(pump->carrier, bytes, size);
	size = read_stream(pump, 0, bytes);
	if (size)
		buffer_append(&pump->down, bytes, size);
}

// Waits until the carrier's socket or the network is ready. Returns false if the pump is to stop.
static bool wait_for_either(const struct pump *pump)
{
	short shell_events = 0;
	if (pump->upward == OPEN && !pump->up.size)
		shell_events |= POLLIN;
	if (pump->down.size)
		shell_events |= POLLOUT;

	short network_events = 0;
	// A write can be waiting for the host too: for room in the channel, or for new keys.
	bool is_writing = pump->up.size && !pump->packets.size;
	if (!pump->down.size || is_writing)
		network_events |= POLLIN;
	if (pump->packets.size)
		network_events |= POLLOUT;

	struct pollfd fds[] = {
		{ .fd = pump->carrier->abort, .events = POLLIN },
		{ .fd = shell_events ? pump->carrier->far_fd : -1, .events = shell_events },
		{ .fd = network_events ? pump->connection->socket : -1, .events = network_events },
	};
	poll(fds, LENGTH(fds), -1);
	return !fds[0].revents;
}

// sshd tells how a command has ended only after the end of its output.
static void await_closing(struct pump *pump)
{
	const struct ssh_connection *connection = pump->connection;
	int64_t deadline = clock_now() + ENDING_PATIENCE;
	while (libssh2_channel_wait_closed(connection->channel) == LIBSSH2_ERROR_EAGAIN) {
		send_some(pump, &pump->packets, connection->socket);
		cleanup_error struct error *err =
			carrier_await(connection->socket, POLLIN, pump->carrier->abort, deadline);
		if (err)
			return;
	}
}

static void note_ending(struct pump *pump)
{
	LIBSSH2_CHANNEL *channel = pump->connection->channel;
	if (!pump->failed)
		await_closing(pump);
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

void ssh_pump_run(struct carrier *carrier, struct ssh_connection *connection)
{
	struct pump pump = { .carrier = carrier, .connection = connection };
	take_over_network(&pump);
	for (;;) {
		pump.has_moved = false;
		write_channel(&pump);
		read_channel(&pump);
		send_some(&pump, &pump.packets, connection->socket);
		send_some(&pump, &pump.down, carrier->far_fd);
		if (pump.has_moved)
			continue;
		bool is_over = pump.failed || libssh2_channel_eof(connection->channel);
		if (is_over && !pump.down.size)
			break;
		if (!wait_for_either(&pump))
			break;
	}
	if (pump.failed || (pump.upward == OPEN && libssh2_channel_eof(connection->channel)))
		note_ending(&pump);
	*libssh2_session_abstract(connection->ssh) = NULL;
	buffer_clear(&pump.up);
	buffer_clear(&pump.down);
	buffer_clear(&pump.packets);
}
