// The source of counted events: a perf event and a ring for each thread, counter and kind of core.
//
// A thread's samples and the rest that is emitted for it add up to its counter's own total.
#include <expsh/collector.h>

#include "hostd/control/trial.h"
#include "hostd/kernel/access.h"
#include "hostd/kernel/counters.h"
#include "hostd/sources/source.h"

#define BRISK_DRAIN (10 * MILLISECOND)

struct counters {
	struct source source;
	struct counter_kinds kinds[EXPSH_MAX_COUNTERS];
	bool has_started;
};

struct thread_counter {
	bool is_open;
	int fds[MOST_CORE_KINDS];
	struct ring rings[MOST_CORE_KINDS];
	struct counter_reading readings[MOST_CORE_KINDS];
	double scale;
	int64_t sampled; // what its samples have stood for since the last reading
};

struct counted_thread {
	struct thread_counter counters[EXPSH_MAX_COUNTERS];
};

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->n_counters > 0;
}

static struct error *open_source(struct source *source)
{
	struct counters *counters = (struct counters *)source;
	struct process *process = source->process;
	cleanup_close int trial = perf_open_ring_owner(-1);
	if (trial < 0) {
		cleanup_free char *why = access_explain_perf(errno);
		return error_new("it needs perf events, and %s", why);
	}
	if (!process->facilities->event_encoder)
		return error_new(
			"the names of events have not come, or no program may run from memory");
	for (size_t i = 0; i < source->wants->n_counters; i++) {
		const Wire__Counter *wanted = source->wants->counters[i];
		TRY(counters_encode(process->facilities->event_encoder->path, wanted->name,
				    &counters->kinds[i]));
		if (wanted->period || source->wants->stacks)
			source->drain_interval = BRISK_DRAIN;
	}
	source->mechanism = "perf events, a ring a thread";
	source->needs_births =
		!process->wanted->nostop && !trial_trace_thread(process->pid, process->pid);
	return NULL;
}

static void close_counter(struct thread_counter *counter, size_t kinds)
{
	for (size_t kind = 0; kind < kinds; kind++) {
		ring_unmap(&counter->rings[kind]);
		close(counter->fds[kind]);
	}
	*counter = (struct thread_counter){ 0 };
}

static void note_for(struct source *source, const char *before, size_t index, const char *after,
		     int64_t count)
{
	cleanup_free char *reason =
		xasprintf("%s %s%s", before, source->wants->counters[index]->name, after);
	source_note_loss(source, reason, count);
}

// Without a ring, the thread's total is still known.
static void map_ring(struct source *source, size_t index, int fd, struct ring *ring)
{
	const Wire__Counter *wanted = source->wants->counters[index];
	const struct process *process = source->process;
	size_t rings = HASH_COUNT(process->threads) * source->wants->n_counters;
	if (geteuid() != 0)
		rings *= process->facilities->process_count;
	struct sampling how = { .period = (int64_t)(SECOND / wanted->hertz),
				.stacks = source->wants->stacks };
	if (ring_map_samples(ring, fd, &how, rings))
		note_for(source, "threads have no samples of", index,
			 ", for lack of locked memory; their counts show as unsampled", 1);
	ring->has_registers = true;
	ring->has_period = !wanted->period;
}

static void open_counter(struct counters *counters, size_t index, pid_t tid,
			 struct thread_counter *counter)
{
	struct source *source = &counters->source;
	const Wire__Counter *wanted = source->wants->counters[index];
	for (size_t kind = 0; kind < counters->kinds[index].count; kind++) {
		struct counted_event event = counters->kinds[index].items[kind];
		event.hertz = (uint64_t)wanted->hertz;
		event.period = wanted->period;
		event.stacks = source->wants->stacks;
		counter->fds[kind] = perf_open_counter(tid, &event);
		if (counter->fds[kind] >= 0) {
			map_ring(source, index, counter->fds[kind], &counter->rings[kind]);
			continue;
		}
		cleanup_free char *why = xasprintf(": %s", strerror(errno));
		if (errno != ESRCH)
			note_for(source, "threads were not counted for", index, why, 1);
		close_counter(counter, kind);
		return;
	}
	counter->is_open = true;
	counter->scale = 1;
}

static void open_thread(struct source *source, struct thread *thread)
{
	struct counters *counters = (struct counters *)source;
	struct counted_thread *own = source_thread(source, thread);
	for (size_t i = 0; i < source->wants->n_counters; i++)
		open_counter(counters, i, thread->tid, &own->counters[i]);
	if (counters->has_started && !source->needs_births)
		source_note_loss(
			source,
			"threads were counted only from when the agent saw them, as new ones "
			"cannot be held; short ones may be missing",
			1);
}

static void emit(struct source *source, struct thread *thread, size_t index, Wire__Event *event)
{
	event->kind = WIRE__EVENT__KIND__COUNT;
	event->id = (int64_t)index;
	event->name = source->wants->counters[index]->name;
	source_emit(source, thread, event);
}

static void settle(struct counters *counters, struct thread *thread, size_t index)
{
	struct source *source = &counters->source;
	struct thread_counter *counter =
		&((struct counted_thread *)source_thread(source, thread))->counters[index];
	struct counter_reading growth[MOST_CORE_KINDS] = { 0 };
	for (size_t kind = 0; counter->is_open && kind < counters->kinds[index].count; kind++) {
		struct counter_reading now;
		struct counter_reading *before = &counter->readings[kind];
		if (read(counter->fds[kind], &now, sizeof(now)) != sizeof(now))
			continue;
		growth[kind] = (struct counter_reading){ now.count - before->count,
							 now.enabled - before->enabled,
							 now.running - before->running };
		*before = now;
	}
	struct counter_estimate estimate = counters_estimate(growth, counters->kinds[index].count);
	counter->scale = estimate.scale;
	if (estimate.scaled_for >= MILLISECOND)
		note_for(source, "ms of CPU time had no counter for", index,
			 ", which took turns with other events; its counts are scaled up",
			 estimate.scaled_for / MILLISECOND);
	if (estimate.uncounted >= MILLISECOND)
		note_for(source, "ms of CPU time were not counted for", index,
			 ", as no counter was free, or that kind of core has none for it",
			 estimate.uncounted / MILLISECOND);
	if (estimate.count != counter->sampled)
		emit(source, thread, index,
		     BODY(Event, event, .stamp = BODY(Stamp, stamp, .time = clock_now()),
			  .has_frame = true, .count = estimate.count - counter->sampled));
	counter->sampled = 0;
}

static void close_thread(struct source *source, struct thread *thread)
{
	struct counters *counters = (struct counters *)source;
	struct counted_thread *own = source_thread(source, thread);
	for (size_t i = 0; i < source->wants->n_counters; i++) {
		settle(counters, thread, i);
		if (own->counters[i].is_open)
			close_counter(&own->counters[i], counters->kinds[i].count);
	}
}

static void notify(struct source *source, const struct notice *notice)
{
	struct counters *counters = (struct counters *)source;
	if (notice->kind != NOTICE_UPDATED)
		return;
	counters->has_started = true;
	hash_each(thread, source->process->threads)
		for (size_t i = 0; source_covers(source, thread) && i < source->wants->n_counters;
		     i++)
			settle(counters, thread, i);
}

static void drain(struct source *source, struct records *ret)
{
	const struct counters *counters = (struct counters *)source;
	hash_each(thread, source->process->threads) {
		struct counted_thread *own = source_thread(source, thread);
		for (size_t i = 0; i < source->wants->n_counters; i++)
			array_each(ring, own->counters[i].rings, counters->kinds[i].count)
				ring_drain(ring, source, (int)i, ret);
	}
}

static void on_record(struct source *source, struct thread *thread, const struct record *record,
		      int64_t time)
{
	struct counted_thread *own = source_thread(source, thread);
	struct thread_counter *counter = &own->counters[record->ring];
	if (record->kind != RECORD_SAMPLE || !counter->is_open)
		return;
	int64_t period = source->wants->counters[record->ring]->period ?: (int64_t)record->period;
	int64_t count = (int64_t)((double)period * counter->scale);
	counter->sampled += count;
	// The sample itself may have been taken in the kernel.
	const Wire__Snapshot *snapshot = record->snapshot;
	uint64_t address = snapshot->n_registers ? snapshot->registers[ARCH_DWARF_PC] : 0;
	emit(source, thread, record->ring,
	     BODY(Event, event, .stamp = BODY(Stamp, stamp, .time = time), .address = address,
		  .snapshot = record->snapshot, .count = count, .samples = 1));
}

const struct source_type counters_source = {
	.position = 70,
	.size = sizeof(struct counters),
	.thread_size = sizeof(struct counted_thread),
	.is_wanted = is_wanted,
	.open = open_source,
	.open_thread = open_thread,
	.close_thread = close_thread,
	.notify = notify,
	.drain = drain,
	.on_record = on_record,
};
