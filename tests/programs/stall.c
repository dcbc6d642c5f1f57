// stall N: N threads in all, most of them asleep. A few, spread among them, keep looking at the
// clock. The progress is the longest gap that one of those has seen, in microseconds; an order
// starts that afresh.
#include "program.h"

static void *doze(void *unused)
{
	for (volatile long naps = 0; !done; naps++)
		sleep(1);
	return unused;
}

static void *look(void *unused)
{
	for (double last = seconds(CLOCK_MONOTONIC); !done; usleep(200)) {
		double now = seconds(CLOCK_MONOTONIC);
		if ((now - last) * 1e6 > (double)progress)
			progress = (long)((now - last) * 1e6);
		last = now;
	}
	return unused;
}

static void obey(const char *order)
{
	(void)order;
	progress = 0;
}

int main(int argc, char **argv)
{
	long count = argument(argc, argv, 1, 2);
	for (long i = 1; i < count; i++)
		start(i % (count / 3 ?: 1) == 1 || i == count - 1 ? look : doze, 0);
	serve(obey);
	return finish();
}
