// hammer N [US [BLOCK]]: N threads call target, resting US microseconds in between.
// With BLOCK they block every signal, as worker threads often do. The order "block" does so later.
#include "program.h"

static long rest;
static atomic_bool blocking;

static void *work(void *unused)
{
	sigset_t all, pending;
	sigfillset(&all);
	for (long i = 0, blocked = 0; !done; i++) {
		if (blocking && !blocked++)
			pthread_sigmask(SIG_BLOCK, &all, NULL);
		call_target(i);
		if (rest)
			CHECK(!usleep(rest));
	}
	CHECK(!sigpending(&pending) && !sigismember(&pending, SIGTRAP));
	return unused;
}

static void obey(const char *order)
{
	blocking = !strcmp(order, "block");
}

int main(int argc, char **argv)
{
	rest = argument(argc, argv, 2, 0);
	blocking = argument(argc, argv, 3, 0);
	for (long i = argument(argc, argv, 1, 1); i > 0; i--)
		start(work, 0);
	serve(obey);
	return finish();
}
