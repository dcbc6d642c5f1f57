// For each line of its input, passes a trace point 20,000 times, and prints the nanoseconds that
// one took. With -DLTTNG the point is LTTng-UST's.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifdef LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "points_lttng.h"
#define POINT(id, data) lttng_ust_tracepoint(bench, step, id, data)
#else
#include <expsh/trace.h>
#define POINT(id, data) EXPSH_TRACE(STEPS, id, data)
#endif

enum {
	BURST = 20000
};

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
	dprintf(1, "ready %d\n", getpid());
	while (getchar() != EOF) {
		double began = now();
		for (long i = 0; i < BURST; i++)
			POINT(1, i);
		dprintf(1, "%f\n", (now() - began) / BURST);
	}
	return 0;
}
