// Messages over a pair of descriptors, without ever blocking.
#pragma once

#include <poll.h>

#include "protocol/frame.h"

struct channel {
	int read_fd, write_fd;
	struct buffer in, out;
	bool closed; // the other side has gone, or has sent a malformed message
};

void channel_init(struct channel *channel, int read_fd, int write_fd);
// Queues a message, and writes what can be written now.
void channel_send(struct channel *channel, const Wire__Message *message);
void channel_flush(struct channel *channel);
// Blocks until all that is queued has been written, or until the deadline.
void channel_drain(struct channel *channel, int64_t deadline);
// Fills two entries, for channel_transfer after poll(2).
void channel_poll_on(const struct channel *channel, struct pollfd fds[2]);
void channel_transfer(struct channel *channel, const struct pollfd fds[2]);
// Reads all that is waiting. A write can find a channel closed before its last messages are read.
void channel_read_rest(struct channel *channel);
// Returns the next message that has arrived, or NULL. The caller frees it.
Wire__Message *channel_next(struct channel *channel);
// Whether the other end of a local socket has read all that was written.
bool channel_is_drained(const struct channel *channel);
void channel_close(struct channel *channel);
