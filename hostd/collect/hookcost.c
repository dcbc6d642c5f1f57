// About what one hit of a hook costs its thread.
#include "hostd/collect/hookcost.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "hostd/kernel/perf.h"

// Those that are not timed here are the benchmarks' figures.
enum {
	EMULATED = 700,
	UNTIMED_TRAP = 12000,
	BEYOND_THE_TRAP = 35000,
	TRIES = 32
};

__attribute__((noinline)) static void sample_function(void)
{
	__asm__ volatile("");
}

static int64_t time_trap(void)
{
	cleanup_close int event = perf_open_call_breakpoint(0, (uintptr_t)sample_function, false);
	int64_t least = event < 0 ? UNTIMED_TRAP : NEVER;
	for (int i = 0; event >= 0 && i < TRIES; i++) {
		int64_t began = clock_now();
		sample_function();
		int64_t took = clock_now() - began;
		least = MIN(least, took);
	}
	return least;
}

int64_t hookcost_of_event(bool is_uprobe)
{
	static int64_t trap;
	return is_uprobe ? EMULATED : trap ?: (trap = time_trap());
}

int64_t hookcost_of_stop(void)
{
	return hookcost_of_event(false) + BEYOND_THE_TRAP;
}
