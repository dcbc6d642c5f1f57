// Messages over a pair of descriptors.
#include "hostd/channel/channel.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"

void channel_init(struct channel *channel, int read_fd, int write_fd)
{
	*channel = (struct channel){ .read_fd = read_fd, .write_fd = write_fd };
	fcntl(read_fd, F_SETFL, fcntl(read_fd, F_GETFL) | O_NONBLOCK);
	fcntl(write_fd, F_SETFL, fcntl(write_fd, F_GETFL) | O_NONBLOCK);
}

void channel_flush(struct channel *channel)
{
	if (!channel->out.size)
		return;
	ssize_t wrote = write(channel->write_fd, buffer_text(&channel->out), channel->out.size);
	if (wrote >= 0) {
		buffer_consume(&channel->out, wrote);
	} else if (errno != EAGAIN && errno != EINTR) {
		channel->closed = true;
		buffer_clear(&channel->out);
	}
}

void channel_drain(struct channel *channel, int64_t deadline)
{
	struct pollfd output = { .fd = channel->write_fd, .events = POLLOUT };
	channel_flush(channel);
	while (channel->out.size && poll(&output, 1, clock_poll_timeout(deadline)) > 0)
		channel_flush(channel);
}

void channel_send(struct channel *channel, const Wire__Message *message)
{
	frame_pack(&channel->out, message);
	channel_flush(channel);
}

void channel_poll_on(const struct channel *channel, struct pollfd fds[2])
{
	fds[0] = (struct pollfd){ channel->closed ? -1 : channel->read_fd, POLLIN, 0 };
	fds[1] = (struct pollfd){ channel->out.size ? channel->write_fd : -1, POLLOUT, 0 };
}

void channel_transfer(struct channel *channel, const struct pollfd fds[2])
{
	if (fds[0].revents) {
		ssize_t got = buffer_read(&channel->in, channel->read_fd);
		if (!got || (got < 0 && errno != EAGAIN))
			channel->closed = true;
	}
	if (fds[1].revents)
		channel_flush(channel);
}

void channel_read_rest(struct channel *channel)
{
	while (buffer_read(&channel->in, channel->read_fd) > 0)
		continue;
}

Wire__Message *channel_next(struct channel *channel)
{
	Wire__Message *message;
	cleanup_error struct error *err = frame_unpack(&channel->in, &message);
	if (err) {
		channel->closed = true;
		buffer_clear(&channel->in);
	}
	return message;
}

bool channel_is_drained(const struct channel *channel)
{
	int unread = 0;
	ioctl(channel->write_fd, TIOCOUTQ, &unread);
	return !unread;
}

void channel_close(struct channel *channel)
{
	close(channel->read_fd);
	if (channel->write_fd != channel->read_fd)
		close(channel->write_fd);
	buffer_clear(&channel->in);
	buffer_clear(&channel->out);
}
