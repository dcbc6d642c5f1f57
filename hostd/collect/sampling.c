// Gets a run its samples, and accounts for the CPU time that they miss.
#include "hostd/collect/sampling.h"

#include "hostd/kernel/access.h"
#include "hostd/kernel/percpu.h"
#include "hostd/kernel/perf.h"

#define HOOK_DRAIN_INTERVAL (5 * MILLISECOND)
#define LONGEST_CARRY (500 * MILLISECOND)
enum {
	DRAINS_A_RING = 4,
	// A scan misses a thread that is created just before its creator gets the events.
	SCANS_TO_COVER_ALL = 5,
};

static const char *const mechanisms[] = {
	[SOURCE_PERCPU] = "perf events",
	[SOURCE_OWN_RING] = "perf events, a ring a thread",
	[SOURCE_INTERRUPTS] = "ptrace interrupts (fallback)",
	[SOURCE_REFUSED] = "CPU time only, no samples",
};

const char *sampling_mechanism(const struct cover *cover)
{
	return mechanisms[cover->source];
}

int64_t sampling_drain_interval(const struct run *run)
{
	if (run->hooks && !run->hooks_stop)
		return HOOK_DRAIN_INTERVAL;
	return run->rings_last ? MAX(MIN(SLICE, run->rings_last / DRAINS_A_RING), MILLISECOND)
			       : SLICE;
}

static struct sampling how_to_sample(const struct run *run)
{
	return (struct sampling){ run->period, run->wants->stacks, run->samples_kernel, false };
}

enum {
	FEW_PROCESSES = 4
};

// How many processes divide the budget of locked memory. Root has one for each.
static size_t sharers(const struct run *run)
{
	return geteuid() ? run->process->facilities->process_count : 1;
}

static void note_ring(struct run *run, int64_t lasts)
{
	run->rings_last = MIN(run->rings_last ?: NEVER, lasts);
}

static void drop_source(struct cover *cover)
{
	ring_unmap(&cover->ring);
	free(take_ptr(cover->events));
	cover->source = SOURCE_NONE;
}

void sampling_close(struct run *run)
{
	if (run->percpu)
		percpu_close(take_ptr(run->percpu));
}

void sampling_choose_sources(struct run *run)
{
	if (run->percpu || !run->period)
		return;
	cleanup_close int trial =
		run->wants->stacks
			? perf_open_sampling(0, -1, &(struct sampling){ SECOND, true, true, false })
			: -1;
	run->samples_kernel = trial >= 0 && listed_kernel_is_readable();
	// Inheritance needs events on every thread, since any of them may create a covered one.
	// Rules for threads that exist already can leave the others in peace, but stacks are too
	// large for a ring a thread.
	if (!run_is_open(run) && !run->wants->stacks)
		return;
	// A user's locked memory has no room for rings of stacks on every CPU for many processes.
	size_t threads = HASH_COUNT(run->process->threads);
	if (run->wants->stacks && sharers(run) > FEW_PROCESSES &&
	    threads < (size_t)sysconf(_SC_NPROCESSORS_CONF))
		return;
	struct sampling how = how_to_sample(run);
	run->percpu = percpu_open(threads, sharers(run), &how);
	if (run->percpu)
		note_ring(run, percpu_lasts(run->percpu));
	if (run->percpu)
		hash_each(thread, run->process->threads)
			drop_source(run_cover(run, thread));
}

void sampling_refuse(struct cover *cover, const struct thread *thread, const char *why)
{
	struct run *run = cover->run;
	cover->source = SOURCE_REFUSED;
	run_report_coverage(cover, thread, clock_now());
	journal_note_loss(run->process->journal, run->wanted->id, run->process->id,
			  "threads could not be sampled: their CPU time shows as unsampled", 1);
	if (!run->refusal)
		run->refusal = xstrdup(why);
	idset_add(&run->refused, thread->number, thread->number);
}

static void fall_back(struct cover *cover, const struct thread *thread, int code)
{
	struct run *run = cover->run;
	struct process *process = run->process;
	cleanup_free char *why = access_explain_perf(code);
	if (process->wanted->nostop) {
		cleanup_free char *refusal =
			xasprintf("%s, and -v nostop forbids sampling by interrupts", why);
		sampling_refuse(cover, thread, refusal);
		return;
	}
	cover->source = SOURCE_INTERRUPTS;
	cover->polled = (struct polled){ .runtime = thread->runtime };
	run->next_poll = run->next_poll ?: clock_now();
	if (!run->warned_of_interrupts)
		strings_addf(&process->warnings,
			     "%s, so %s interrupts running threads with ptrace\n"
			     "  As after any signal, a read or write may then come back short. "
			     "-v nostop refuses this.",
			     why, run->description->name);
	run->warned_of_interrupts = true;
}

// Once all threads have the per-CPU events, every later thread inherits them, even if the record of
// its birth is late or lost. Events of its own would take descriptors until the run ends.
static bool newcomers_inherit(const struct run *run)
{
	return run->complete_scans >= SCANS_TO_COVER_ALL;
}

void sampling_note_scan(struct run *run)
{
	int64_t now = clock_now();
	if (!run->percpu || newcomers_inherit(run) || now - run->complete_scan_at < SLICE / 2)
		return;
	hash_each(thread, run->process->threads)
		if (run_cover(run, thread)->source != SOURCE_PERCPU)
			return;
	run->complete_scans++;
	run->complete_scan_at = now;
}

static void give_source(struct cover *cover, const struct thread *thread)
{
	struct run *run = cover->run;
	if (newcomers_inherit(run)) {
		cover->source = SOURCE_PERCPU;
		return;
	}
	if (run->percpu && (cover->on || run_is_open(run)) &&
	    !percpu_add_thread(run->percpu, thread->tid)) {
		cover->source = SOURCE_PERCPU;
		return;
	}
	if (!cover->on)
		return;
	struct sampling how = how_to_sample(run);
	cleanup_close int fd = perf_open_sampling(thread->tid, -1, &how);
	// Without stacks a ring is a page, so that 700 fit in the locked memory of a user.
	int code = fd < 0	? errno
		   : how.stacks ? ring_map_samples(&cover->ring, fd, &how,
						   HASH_COUNT(run->process->threads) * sharers(run))
				: ring_map(&cover->ring, fd, 1);
	note_ring(run, ring_lasts(&cover->ring, run->period));
	if (!code || code == ESRCH)
		cover->source = SOURCE_OWN_RING;
	else
		fall_back(cover, thread, code);
}

void sampling_cover_newcomers(struct run *run)
{
	if (!run->period)
		return;
	hash_each(thread, run->process->threads) {
		struct cover *cover = run_cover(run, thread);
		if (cover->source != SOURCE_NONE)
			continue;
		give_source(cover, thread);
		run_report_coverage(cover, thread, cover->reported ? clock_now() : cover->since);
	}
}

struct error *sampling_check_any(struct run *run)
{
	hash_each(thread, run->process->threads) {
		const struct cover *cover = run_cover(run, thread);
		if (cover->on && cover->source != SOURCE_REFUSED)
			return NULL;
	}
	if (!run->refusal)
		return NULL;
	cleanup_free char *why = take_ptr(run->refusal);
	idset_clear(&run->refused);
	return error_new("%s cannot sample pid %d: %s", run->description->name, run->process->pid,
			 why);
}

void sampling_name_refused(struct run *run)
{
	if (!run->refusal)
		return;
	cleanup_free char *why = take_ptr(run->refusal), *threads = idset_format(&run->refused);
	idset_clear(&run->refused);
	if (!run->warned_of_refusal)
		strings_addf(&run->process->warnings,
			     "%s gets no samples from threads %s of pid %d: %s",
			     run->description->name, threads, run->process->pid, why);
	run->warned_of_refusal = true;
}

void sampling_drain(struct run *run, struct records *ret)
{
	if (run->percpu)
		percpu_drain(run->percpu, run, ret);
	hash_each(thread, run->process->threads)
		ring_drain(&run_cover(run, thread)->ring, run, -1, ret);
}

void sampling_take(struct cover *cover, struct thread *thread, int64_t time, uint64_t address,
		   Wire__Snapshot *snapshot, int64_t cpu_time)
{
	cover->sampled += cpu_time;
	run_deliver(cover->run, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__SAMPLE,
			 .stamp = BODY(Stamp, stamp, .time = time), .address = address,
			 .snapshot = snapshot, .cpu_time = cpu_time));
}

// A thread that was born while events were being opened can have its own and inherited ones.
static bool is_counted_event(struct cover *cover, const struct record *record)
{
	if (record->ring < 0 || cover->source != SOURCE_PERCPU)
		return record->ring < 0;
	if (!cover->events)
		cover->events =
			xcalloc(percpu_ring_count(cover->run->percpu), sizeof(*cover->events));
	uint64_t *event = &cover->events[record->ring];
	*event = *event ?: record->event;
	return *event == record->event;
}

void sampling_on_record(struct run *run, struct thread *thread, const struct record *record,
			int64_t time)
{
	struct process *process = run->process;
	if (!thread) {
		bool lost = record->kind == RECORD_LOST;
		journal_note_loss(process->journal, run->wanted->id, process->id,
				  lost ? "samples, calls or other events were lost to a full buffer"
				       : "times the kernel throttled sampling",
				  lost ? (int64_t)record->lost : 1);
		return;
	}
	struct cover *cover = run_cover(run, thread);
	if (record->ring >= 0 && cover->source == SOURCE_NONE) {
		cover->source = SOURCE_PERCPU; // inherited
		run_report_coverage(cover, thread, cover->since);
	}
	if (record->kind != RECORD_SAMPLE || !is_counted_event(cover, record) || !cover->on ||
	    time < cover->since)
		return;
	thread->active_at = MAX(thread->active_at, time);
	sampling_take(cover, thread, time, record->address, record->snapshot, run->period);
}

void sampling_begin(struct cover *cover, const struct thread *thread, int64_t time)
{
	cover->settled = thread->runtime;
	cover->settled_at = time;
}

static void settle_thread(struct cover *cover, struct thread *thread, bool exact, int64_t now)
{
	// Samples run up to a period ahead of the clock or behind it. Carrying that saves rows.
	int64_t rest =
		(thread->runtime - cover->settled - cover->sampled) / MICROSECOND * MICROSECOND;
	if (!exact && llabs(rest) < 2 * cover->run->period &&
	    now - cover->settled_at < LONGEST_CARRY)
		return;
	if (rest)
		run_deliver_unsampled(cover->run, thread, now - !exact * SLICE / 2, rest);
	cover->settled += cover->sampled + rest;
	cover->sampled = 0;
	cover->settled_at = now;
}

void sampling_settle(struct run *run, bool exact)
{
	int64_t now = clock_now();
	hash_each(thread, run->process->threads) {
		struct cover *cover = run_cover(run, thread);
		if (cover->on && run->period)
			settle_thread(cover, thread, exact, now);
	}
}

void sampling_end(struct cover *cover, struct thread *thread)
{
	// The samples since an ended thread's last reading are part of the time that it took along.
	int64_t ahead = cover->settled + cover->sampled - thread->runtime;
	if (thread->ended && !thread->final && ahead > 0) {
		cover->run->departed_sampled += ahead;
		cover->sampled -= ahead;
	}
	if (cover->run->period)
		settle_thread(cover, thread, true, clock_now());
	if (cover->source != SOURCE_PERCPU)
		drop_source(cover);
}

int64_t sampling_share_departed(struct run *run, int64_t departed)
{
	// Unless all threads are covered, there is no telling whose time it was.
	if (!run->period || !run_covers_all(run)) {
		run->departed_sampled = 0;
		return 0;
	}
	int64_t rest = MAX(departed - run->departed_sampled, 0) / MICROSECOND * MICROSECOND;
	run->departed_sampled -= departed - rest;
	return rest;
}
