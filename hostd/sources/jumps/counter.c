// The rate of the processor's counter, by which hooks tell the time between readings of the clock.
#include <fcntl.h>

#include "hostd/sources/jumps/state.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define MEASURING_TIME (2 * MILLISECOND)

enum {
	TRIES = 8
};

struct reading {
	uint64_t ticks;
	int64_t time;
};

// Takes the try in which the agent was held up least.
static struct reading read_both(void)
{
	struct reading best = { 0 };
	uint64_t shortest = UINT64_MAX;
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = runtime_counter();
		int64_t time = clock_now();
		uint64_t took = runtime_counter() - before;
		if (took < shortest) {
			shortest = took;
			best = (struct reading){ before + took / 2, time };
		}
	}
	return best;
}

// The kernel keeps time by the counter only if that is steady, and equal on all CPUs.
static bool is_trusted_by_kernel(void)
{
	char name[32] = "";
	cleanup_close int file = open(CLOCK_SOURCE, O_RDONLY | O_CLOEXEC);
	return read(file, name, sizeof(name) - 1) > 0 && !strcmp(name, RUNTIME_CLOCK_SOURCE "\n");
}

uint64_t counter_scale(void)
{
	static uint64_t scale;
	if (!is_trusted_by_kernel())
		return 0;
	if (scale)
		return scale;
	if (runtime_counter_frequency())
		return ((uint64_t)SECOND << COUNTER_SCALE_BITS) / runtime_counter_frequency();
	struct reading first = read_both();
	usleep(MEASURING_TIME / MICROSECOND);
	struct reading last = read_both();
	double nanoseconds = (double)(last.time - first.time);
	scale = (uint64_t)(nanoseconds * (1 << COUNTER_SCALE_BITS) /
			   (double)(last.ticks - first.ticks));
	return scale;
}
