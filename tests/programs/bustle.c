// bustle N: N threads that give every collector something once a second. The first also starts and
// joins a short-lived thread each time, makes it wait for a mutex, and writes /tmp/bustle.log.
#include <expsh/trace.h>
#include <fcntl.h>

#include "program.h"

static int sink, log_file;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

// The manual's examples have these names.
struct grid {
	double residual;
} *grid = &(struct grid){ 0.5 };
int step;

SEPARATE static void *solve(void *unused)
{
	EXPSH_TRACE(LOCKS, 1, progress);
	call_target(progress % 100);
	spin(40000);
	void *volatile scratch = malloc(100);
	free(scratch);
	CHECK(write(sink, "x", 1) == 1);
	return unused;
}

static void *help(void *unused)
{
	CHECK(!pthread_mutex_lock(&gate) && !pthread_mutex_unlock(&gate));
	return solve(unused);
}

static void *work(void *is_first)
{
	for (pthread_t helper; !done; sleep(1)) {
		solve(NULL);
		if (!is_first)
			continue;
		CHECK(!pthread_mutex_lock(&gate) && !pthread_create(&helper, NULL, help, NULL));
		usleep(1000);
		CHECK(!pthread_mutex_unlock(&gate) && !pthread_join(helper, NULL));
		dprintf(log_file, "%ld turns\n", progress);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	sink = open("/dev/null", O_WRONLY);
	log_file = creat("/tmp/bustle.log", 0644);
	for (long i = 1; i < argument(argc, argv, 1, 4); i++)
		start(work, i == 1);
	serve(NULL);
	return finish();
}
