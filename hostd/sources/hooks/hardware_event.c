// Hooks by hardware breakpoints that are perf events.
#include "hostd/sources/hooks/hardware_event.h"

enum {
	MOST_RING_PAGES = 128,
	PAGES_A_SITE =
		1024, // for all threads together: the rings count as the user's locked memory
	UNTIMED_COST = 12000, // in nanoseconds, as the benchmarks have measured it
	TIMED_TRAPS = 32
};

static int open_event(const struct hooks *hooks, pid_t tid, const Wire__Site *site)
{
	(void)hooks;
	bool all_registers = site->n_operands > 0;
	return perf_open_call_breakpoint(tid, site->address, all_registers);
}

static size_t ring_pages(const struct hooks *hooks)
{
	const struct facilities *facilities = hooks->source.process->facilities;
	size_t threads = HASH_COUNT(hooks->source.process->threads);
	size_t limit = ring_memory_limit();
	if (limit != SIZE_MAX)
		threads *= facilities->process_count;
	// Half of the limit is left for the smallest rings, so that processes which join later get
	// some.
	size_t room = limit / 2 - MIN(facilities->call_ring_bytes, limit / 2);
	size_t pages = MOST_RING_PAGES;
	while (pages > 1 && (pages * threads > PAGES_A_SITE || pages * getpagesize() > room))
		pages /= 2;
	return pages;
}

__attribute__((noinline)) static void empty_function(void)
{
	__asm__ volatile("");
}

// Hooks a function of the agent's own, and returns the least time that a call of it takes.
static int64_t time_trap(void)
{
	cleanup_close int event = perf_open_call_breakpoint(0, (uintptr_t)empty_function, false);
	if (event < 0)
		return UNTIMED_COST;
	int64_t least = NEVER;
	for (int i = 0; i < TIMED_TRAPS; i++) {
		int64_t began = clock_now();
		empty_function();
		int64_t took = clock_now() - began;
		least = MIN(least, took);
	}
	return least;
}

// A debug trap is timed once on each host, since it costs ten times as much in a virtual machine.
static int64_t cost(void)
{
	static int64_t measured;
	if (!measured)
		measured = time_trap();
	return measured;
}

const struct hook_mechanism hardware_event_mechanism = {
	.name = "hardware breakpoint events",
	.cost = cost,
	.open_event = open_event,
	.ring_pages = ring_pages,
};
