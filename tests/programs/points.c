// Passes trace points when told to: "step N", "flood", "fork" and so on. With an argument, it
// passes that many at once and ends.
#include <expsh/trace.h>
#include <sys/wait.h>

#include "program.h"

static long evaluated;

SEPARATE void step(long count)
{
	for (long i = 0; i < count; i++) {
		errno = EDOM;
		EXPSH_TRACE(STEPS, 1, progress);
		CHECK(errno == EDOM);
		if (progress++ % 10 == 0)
			EXPSH_TRACE(LOCKS, 2, -++evaluated);
	}
}

static void *flood(void *unused)
{
	while (!done) {
		EXPSH_TRACE(FLOOD, 7, 1);
		progress++;
	}
	return unused;
}

static void *step_alone(void *count)
{
	step((long)count);
	return NULL;
}

static void *step_and_stay(void *count)
{
	step((long)count);
	while (!done)
		usleep(1000);
	return NULL;
}

static void obey(const char *order)
{
	int status;
	if (!strncmp(order, "step ", 5))
		step(strtol(order + 5, NULL, 10));
	if (!strcmp(order, "thread")) {
		start(step_alone, 5);
		CHECK(!pthread_join(started[--started_count], NULL));
	}
	if (!strcmp(order, "stay"))
		start(step_and_stay, 5);
	if (!strcmp(order, "wide"))
		EXPSH_TRACE(WIDE, 1, 1798356000123456789);
	if (!strcmp(order, "flood"))
		start(flood, 0);
	if (!strcmp(order, "unevaluated"))
		CHECK(!evaluated);
	if (!strcmp(order, "fork")) {
		if (!fork()) {
			step(7);
			_exit(0);
		}
		CHECK(wait(&status) > 0 && !status);
	}
	if (!strcmp(order, "die"))
		raise(SIGKILL);
}

int main(int argc, char **argv)
{
	if (argc == 1)
		serve(obey);
	step(argument(argc, argv, 1, 0));
	if (argc > 2)
		obey(argv[2]);
	return finish();
}
