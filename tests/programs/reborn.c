// reborn: execs itself without end, from a thread other than the first, while more threads run.
// It answers each order with the number of execs so far.
#include <poll.h>

#include "program.h"

static char **arguments;

static void *idle(void *unused)
{
	for (;;)
		usleep(100);
	return unused;
}

static void *replace(void *unused)
{
	char byte = 0, next[32];
	if (poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 1) > 0 && !read(0, &byte, 1))
		_exit(finish());
	if (byte == '\n')
		dprintf(1, "%ld 0\n", progress);
	snprintf(next, sizeof(next), "%ld", progress + 1);
	execl(arguments[0], arguments[0], next, NULL);
	CHECK(false);
	return unused;
}

int main(int argc, char **argv)
{
	arguments = argv;
	progress = argument(argc, argv, 1, 0);
	if (!progress)
		dprintf(1, "ready %d\n", getpid());
	for (int i = 0; i < 8; i++)
		start(idle, 0);
	start(replace, 0);
	idle(NULL);
}
