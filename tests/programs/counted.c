// counted THREADS CALLS: on an order, starts threads that each call target(0) to target(CALLS - 1),
// and then the five steps.
#include "program.h"

static long threads, calls;

#define STEP(name)                                                                                 \
	SEPARATE static void name(void)                                                            \
	{                                                                                          \
		__asm__ volatile("");                                                              \
		progress += __LINE__;                                                              \
	}
STEP(step1)
STEP(step2)
STEP(step3)
STEP(step4)
STEP(step5)

static void *work(void *unused)
{
	for (long i = 0; i < calls; i++)
		call_target(i);
	step1();
	step2();
	step3();
	step4();
	step5(); // the line for breakpoints by line
	return unused;
}

static void obey(const char *order)
{
	(void)order;
	for (long i = 0; i < threads; i++)
		start(work, 0);
}

int main(int argc, char **argv)
{
	threads = argument(argc, argv, 1, 1);
	calls = argument(argc, argv, 2, 1);
	serve(obey);
	return finish();
}
