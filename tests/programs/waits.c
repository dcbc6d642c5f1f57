// Threads that wait in calls which any stop ends with EINTR. None may see that, or time out early.
// With the argument 0, they get no signals.
// The progress is the fewest timeouts that any of them has had.
#include <sys/epoll.h>
#include <sys/socket.h>

#include "program.h"

enum {
	TIMEOUT_MS = 300,
	KINDS = 3
};

static atomic_long timeouts[KINDS];

static void wait_once(long kind, int epoll, int socket)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	if (kind == 0)
		CHECK(epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, TIMEOUT_MS) == 0);
	else if (kind == 1)
		CHECK(sigtimedwait(&set, NULL, &(struct timespec){ 0, TIMEOUT_MS * 1000000L }) <
			      0 &&
		      errno == EAGAIN);
	else
		CHECK(recv(socket, &(char){ 0 }, 1, 0) < 0 && errno == EAGAIN);
}

static void *work(void *value)
{
	long kind = (long)value;
	int epoll = epoll_create1(0), pair[2];
	struct timeval limit = { 0, TIMEOUT_MS * 1000L };
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
	while (!done) {
		double began = seconds(CLOCK_MONOTONIC);
		wait_once(kind, epoll, pair[0]);
		CHECK(seconds(CLOCK_MONOTONIC) - began > (TIMEOUT_MS - 10) / 1e3);
		long fewest = ++timeouts[kind];
		for (int i = 0; i < KINDS; i++)
			fewest = timeouts[i] < fewest ? timeouts[i] : fewest;
		progress = fewest;
	}
	return NULL;
}

// An ignored signal wakes a thread only while it is traced.
static void *pester(void *unused)
{
	for (long i = 0; !done; i++) {
		pthread_kill(started[i % KINDS], SIGCHLD);
		CHECK(target(i) == 3 * i + 7);
		usleep(20000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	for (long kind = 0; kind < KINDS; kind++)
		start(work, kind);
	if (argument(argc, argv, 1, 1))
		start(pester, 0);
	serve(NULL);
	return finish();
}
