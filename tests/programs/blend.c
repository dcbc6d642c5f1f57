// blend [SLOWER [THREADS [ODD]]]: threads that divide their time 4:3:2:1. solve takes SLOWER
// percent longer, and thread ODD only audits.
#include "program.h"

#define STAGE(name, factor)                                                                        \
	SEPARATE static uint64_t name(uint64_t value, long steps)                                  \
	{                                                                                          \
		for (; steps; steps--)                                                             \
			value = value * (factor) + (value >> 33);                                  \
		return value;                                                                      \
	}

STAGE(parse, 6364136223846793005U)
STAGE(solve, 6364136223846793007U)
STAGE(store, 6364136223846793009U)
STAGE(audit, 6364136223846793011U)

static volatile long slower, unit = 10000;

static void *work(void *is_odd)
{
	for (volatile uint64_t value = 1; !done; progress++) {
		if (!is_odd)
			value = store(
				solve(parse(value, 4 * unit), 3 * unit * (100 + slower) / 100),
				2 * unit);
		value = audit(value, unit);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	slower = argument(argc, argv, 1, 0);
	for (long i = 1; i <= argument(argc, argv, 2, 1); i++)
		start(work, i == argument(argc, argv, 3, 0));
	serve(NULL);
	return finish();
}
