// Four OpenMP threads, each of which stops in one round of a parallel loop and says what it has
// there.
#include <omp.h>

#include "program.h"

static SEPARATE void stand_still(int i, long square)
{
	dprintf(1, "%d %d %ld\n", gettid(), i, square);
	progress++;
	while (!done)
		usleep(10000);
}

static SEPARATE long run_loop(int rounds, double scale)
{
	long total = 0;
#pragma omp parallel for num_threads(4) reduction(+ : total) schedule(static)
	for (int i = 0; i < rounds; i++) {
		long square = (long)i * i;
		if (i % 10 == 7)
			stand_still(i, square);
		total += square + (long)scale;
	}
	return total;
}

static void *await_end(void *unused)
{
	for (char byte; read(0, &byte, 1) > 0;)
		continue;
	done = true;
	return unused;
}

int main(int argc, char **argv)
{
	(void)argv;
	dprintf(1, "ready %d\n", getpid());
	start(await_end, 0);
	CHECK(run_loop(39 + argc, 1.5 + argc) == 20620);
	return finish();
}
