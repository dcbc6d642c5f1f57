// CPU samples from perf events on each CPU, which threads born later inherit.
#include "hostd/kernel/percpu.h"
#include "hostd/sources/cpu/cpu.h"

enum {
	// A scan misses a thread that is created just before its creator gets the events.
	SCANS_TO_COVER_ALL = 5,
};

// Inheritance needs events on every thread, since any of them may create a covered one. Rules that
// name only existing threads can leave the others in peace, unless they want stacks: those are too
// large for a ring a thread.
static bool is_suitable(const struct cpu *cpu)
{
	return cpu->source.wants->stacks || subscription_is_open(cpu->source.subscription);
}

bool inherited_open(struct cpu *cpu)
{
	if (!is_suitable(cpu))
		return false;
	const struct process *process = cpu->source.process;
	struct sampling settings = cpu_perf_settings(cpu);
	cpu->inherited.events = percpu_open(HASH_COUNT(process->threads),
					    &process->facilities->cpu_rings, &settings);
	if (!cpu->inherited.events)
		return false;
	cpu_note_fill_time(cpu, cpu_rings_fill_time(cpu->inherited.events->rings));
	return true;
}

void inherited_drain(struct cpu *cpu, struct records *ret)
{
	struct ring_reader *rings = cpu->inherited.events->rings;
	cpu_rings_drain(rings, &cpu->source, ret);
	cpu_note_fill_time(cpu, cpu_rings_fill_time(rings));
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
		own->counted_events = xcalloc(cpu_rings_count(cpu->inherited.events->rings),
					      sizeof(*own->counted_events));
	uint64_t *counted = &own->counted_events[record->ring];
	if (!*counted)
		*counted = record->event;
	return *counted == record->event;
}
