// CPU samples from perf events on each CPU, which threads born later inherit.
#include "hostd/kernel/percpu.h"
#include "hostd/sources/cpu/cpu.h"

enum {
	FEW_PROCESSES = 4,
	// A scan misses a thread that is created just before its creator gets the events.
	SCANS_TO_COVER_ALL = 5,
};

static bool is_suitable(const struct cpu *cpu, size_t threads)
{
	// Inheritance needs events on every thread, since any of them may create a covered one.
	// Rules that name only existing threads can leave the other threads in peace.
	if (!cpu->source.wants->stacks)
		return subscription_is_open(cpu->source.subscription);
	// Stacks are too large for a ring a thread. But a user's locked memory has no room for
	// rings of stacks on every CPU for many processes either, so the smaller number of rings
	// wins.
	return cpu_memory_sharers(cpu) <= FEW_PROCESSES ||
	       threads >= (size_t)sysconf(_SC_NPROCESSORS_CONF);
}

bool inherited_open(struct cpu *cpu)
{
	size_t threads = HASH_COUNT(cpu->source.process->threads);
	if (!is_suitable(cpu, threads))
		return false;
	struct sampling settings = cpu_perf_settings(cpu);
	cpu->inherited.events = percpu_open(threads, cpu_memory_sharers(cpu), &settings);
	if (!cpu->inherited.events)
		return false;
	cpu_note_fill_time(cpu, percpu_lasts(cpu->inherited.events));
	return true;
}

// Once all threads have the per-CPU events, every later thread inherits them, even if the record of
// its birth is late or lost. Events of its own would take descriptors until the source is closed.
static bool all_new_threads_inherit(const struct inherited *inherited)
{
	return inherited->complete_scans >= SCANS_TO_COVER_ALL;
}

bool inherited_add_thread(struct cpu *cpu, struct thread *thread)
{
	if (!cpu->inherited.events)
		return false;
	if (all_new_threads_inherit(&cpu->inherited))
		return true;
	if (!source_covers(&cpu->source, thread) && !subscription_is_open(cpu->source.subscription))
		return false;
	return percpu_add_thread(cpu->inherited.events, thread->tid) == 0;
}

void inherited_note_scan(struct cpu *cpu)
{
	struct inherited *inherited = &cpu->inherited;
	if (!inherited->events || all_new_threads_inherit(inherited))
		return;
	int64_t now = clock_now();
	if (now - inherited->last_scan < SLICE / 2)
		return;
	hash_each(thread, cpu->source.process->threads)
		if (cpu_thread(cpu, thread)->mechanism != CPU_INHERITED)
			return;
	inherited->complete_scans++;
	inherited->last_scan = now;
}

// A thread that was born while events were being opened can have both its own and inherited ones.
// On each CPU, only the event that gave the thread's first sample counts.
bool inherited_counts(struct cpu *cpu, struct cpu_thread *own, const struct record *record)
{
	if (own->mechanism != CPU_INHERITED)
		return false;
	if (!own->counted_events)
		own->counted_events = xcalloc(percpu_ring_count(cpu->inherited.events),
					      sizeof(*own->counted_events));
	uint64_t *counted = &own->counted_events[record->ring];
	if (!*counted)
		*counted = record->event;
	return *counted == record->event;
}
