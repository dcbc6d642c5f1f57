// split [N]: N threads that spend three parts of their time in heavy, and one in light.
#include "program.h"

// Each step waits for the one before, so that the alignment of a loop cannot favour it.
#define LOOP(count)                                                                                \
	for (long left = (count) / 100 * percent; left; left--)                                    \
	value = value * 6364136223846793005U + (value >> 33)

SEPARATE static uint64_t heavy(uint64_t value, long percent)
{
	LOOP(300000);
	return value;
}

SEPARATE static uint64_t light(uint64_t value, long percent)
{
	LOOP(100000);
	return value;
}

static void *work(void *unused)
{
	for (volatile uint64_t value = 1; !done; progress++) {
		long percent = random_percent();
		value = light(heavy(value, percent), percent);
	}
	return unused;
}

int main(int argc, char **argv)
{
	for (long i = argument(argc, argv, 1, 1); i > 0; i--)
		start(work, 0);
	serve(NULL);
	return finish();
}
