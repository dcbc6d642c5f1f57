// A thread's area in the segment, its clock, and its waits for the agent and the tracer.
#include <linux/futex.h>

#include "hostd/runtime/runtime.h"

typedef int clock_reader(clockid_t clock, struct timespec *ret);

// How long a thread waits for room before it drops its data, and for the tracer before it goes on.
#define AGENT_PATIENCE MILLISECONDS(1000)
#define TRACER_PATIENCE MILLISECONDS(30000)
// How often a waiting thread looks whether the agent still lives.
#define WAIT_STEP MILLISECONDS(50)
// For how long the processor's counter stands in for the clock, in nanoseconds.
#define LONGEST_COUNTING 100000
// More ticks than any counter makes in that time, and few enough to be scaled without overflow.
#define MOST_TICKS 1000000

static uint32_t count_used_areas(const struct segment *segment, uint32_t thread_count)
{
	uint32_t used = LOAD(segment->threads_used);
	return used < thread_count ? used : thread_count;
}

struct thread_area *runtime_find_thread(struct segment *segment, uint32_t thread_count, pid_t tid)
{
	uint32_t likely = segment->likely_area[(uint16_t)tid];
	if (likely < thread_count && LOAD(segment->owners[likely]) == tid)
		return &segment->threads[likely];
	for (uint32_t i = 0; i < count_used_areas(segment, thread_count); i++)
		if (LOAD(segment->owners[i]) == tid)
			return &segment->threads[i];
	return NULL;
}

static void raise_threads_used(struct segment *segment, uint32_t count)
{
	uint32_t used = LOAD(segment->threads_used);
	while (used < count &&
	       !__atomic_compare_exchange_n(&segment->threads_used, &used, count, false,
					    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		;
}

// The thread and the agent may both claim an area for it at once. Both try the areas in order, so
// the slower one meets the other's claim.
struct thread_area *runtime_claim_thread(struct segment *segment, uint32_t thread_count, pid_t tid)
{
	struct thread_area *known = runtime_find_thread(segment, thread_count, tid);
	if (known)
		return known;
	for (uint32_t i = 0; i < thread_count; i++) {
		int32_t owner = LOAD(segment->owners[i]);
		if (!owner)
			__atomic_compare_exchange_n(&segment->owners[i], &owner, tid, false,
						    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
		if (owner && owner != tid)
			continue;
		raise_threads_used(segment, i + 1);
		segment->likely_area[(uint16_t)tid] = i;
		segment->threads[i].values[VALUE_TID] = tid;
		return &segment->threads[i];
	}
	return NULL;
}

void runtime_wake(uint32_t *futex)
{
	runtime_system_call(SYS_futex, (long)futex, FUTEX_WAKE, INT32_MAX, 0, 0, 0);
}

void runtime_ring_doorbell(struct segment *segment)
{
	ADD(segment->doorbell, 1);
	runtime_wake(&segment->doorbell);
}

// The vDSO's clock reads the processor's counter too.
static bool may_read_counter(const struct hit *hit)
{
	return hit->is_inside && hit->thread && hit->thread->may_read_counter;
}

static OUT_OF_LINE int64_t read_clock(const struct hit *hit)
{
	struct timespec now = { 0 };
	clock_reader *in_vdso = (clock_reader *)hit->segment->clock;
	if (in_vdso && may_read_counter(hit))
		in_vdso(CLOCK_MONOTONIC, &now);
	else
		runtime_system_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0, 0, 0);
	return now.tv_sec * MILLISECONDS(1000) + now.tv_nsec;
}

// The counter takes a third of the clock's time, as it does not wait for earlier instructions.
int64_t runtime_now(const struct hit *hit)
{
	uint64_t scale = hit->segment->counter_scale;
	if (!scale || !may_read_counter(hit))
		return read_clock(hit);
	struct thread_area *thread = hit->thread;
	uint64_t ticks = runtime_counter() - thread->clock_ticks;
	if (ticks > MOST_TICKS || ticks * scale >> COUNTER_SCALE_BITS > LONGEST_COUNTING) {
		thread->clock_time = read_clock(hit);
		thread->clock_ticks = runtime_counter();
		ticks = 0;
	}
	int64_t now = thread->clock_time + (int64_t)(ticks * scale >> COUNTER_SCALE_BITS);
	if (now > thread->last_time)
		thread->last_time = now;
	return thread->last_time;
}

int64_t runtime_time(struct hit *hit)
{
	if (!hit->time)
		hit->time = runtime_now(hit);
	return hit->time;
}

// Sleeps while the futex has that value, for one step. Returns false if it is no use to go on.
static bool sleep_on(const struct hit *hit, uint32_t *futex, uint32_t value, int64_t deadline)
{
	int64_t now = runtime_now(hit);
	if (now >= deadline || !segment_has_owner(LOAD(hit->segment->owner)))
		return false;
	int64_t end = now + WAIT_STEP;
	struct timespec until = { end / MILLISECONDS(1000), end % MILLISECONDS(1000) };
	runtime_system_call(SYS_futex, (long)futex, FUTEX_WAIT_BITSET, value, (long)&until, 0,
			    FUTEX_BITSET_MATCH_ANY);
	return true;
}

// Once the control block of one thread is seen to hold its id, that of every thread does. A program
// that has only just started has no such block.
static void look_for_tid(struct hit *hit)
{
	uint64_t block = runtime_thread_pointer();
	for (size_t i = 0; block && i < sizeof(runtime_tid_offsets) / sizeof(int16_t); i++) {
		pid_t there = 0;
		hit->read_memory(hit->tid, block + runtime_tid_offsets[i], &there, sizeof(there));
		if (there == hit->tid) {
			STORE(hit->segment->tid_offset, runtime_tid_offsets[i]);
			return;
		}
	}
}

// The areas of threads that have ended come free when the agent sweeps.
static struct thread_area *claim_or_wait(struct hit *hit)
{
	struct segment *segment = hit->segment;
	int64_t deadline = 0;
	for (;;) {
		uint32_t sweeps = LOAD(segment->sweeps);
		struct thread_area *thread =
			runtime_claim_thread(segment, hit->thread_count, hit->tid);
		if (thread || LOAD(segment->is_full))
			return thread;
		if (!deadline)
			deadline = runtime_now(hit) + AGENT_PATIENCE;
		STORE(segment->wants_sweep, true);
		runtime_ring_doorbell(segment);
		if (!sleep_on(hit, &segment->sweeps, sweeps, deadline)) {
			STORE(segment->is_full, true);
			return NULL;
		}
	}
}

static RARE bool identify_slowly(struct hit *hit)
{
	hit->thread = NULL;
	if (hit->tid <= 0) {
		if (runtime_is_child_of_vfork(hit->segment))
			return false;
		hit->tid = (pid_t)runtime_gettid();
		if (!hit->segment->tid_offset)
			look_for_tid(hit);
	}
	struct thread_area *thread = claim_or_wait(hit);
	if (thread && thread->tid != hit->tid) {
		thread->thread_pointer = runtime_thread_pointer();
		thread->may_read_counter = runtime_may_read_counter();
		thread->tid = hit->tid;
	}
	hit->thread = thread;
	return true;
}

bool runtime_identify(struct hit *hit)
{
	struct segment *segment = hit->segment;
	int32_t offset = segment->tid_offset;
	hit->tid = offset ? (pid_t)runtime_thread_word(offset) : 0;
	uint32_t likely = segment->likely_area[(uint16_t)hit->tid];
	if (hit->tid <= 0 || likely >= hit->thread_count ||
	    segment->threads[likely].tid != hit->tid)
		return identify_slowly(hit);
	hit->thread = &segment->threads[likely];
	return true;
}

bool runtime_await_agent(struct hit *hit, bool (*is_done)(const struct thread_area *thread))
{
	struct thread_area *thread = hit->thread;
	if (hit->may_wait && !thread->is_dropping && !is_done(thread)) {
		int64_t began = runtime_now(hit);
		bool goes_on = true;
		while (goes_on) {
			uint32_t wakes = LOAD(thread->wakes);
			STORE(thread->is_waiting, true);
			runtime_ring_doorbell(hit->segment);
			goes_on = !is_done(thread) &&
				  sleep_on(hit, &thread->wakes, wakes, began + AGENT_PATIENCE) &&
				  !is_done(thread);
		}
		STORE(thread->is_waiting, false);
		ADD(thread->waited[runtime_user(hit)], runtime_now(hit) - began);
	}
	thread->is_dropping = !is_done(thread);
	if (thread->is_dropping)
		runtime_note_loss(hit, LOSS_NO_ROOM);
	return !thread->is_dropping;
}

RARE void runtime_await_tracer(struct hit *hit)
{
	struct thread_area *thread = hit->thread;
	if (runtime_is_child_of_vfork(hit->segment))
		return;
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		STORE(thread->stopped_at.registers[i], hit->frame->registers[i]);
	__atomic_or_fetch(&hit->segment->stops_seen, hit->stop, __ATOMIC_ACQ_REL);
	thread->stop_count++;
	STORE(thread->stop, hit->stop);
	runtime_ring_doorbell(hit->segment);
	int64_t deadline = runtime_now(hit) + TRACER_PATIENCE;
	while (LOAD(thread->stop) && sleep_on(hit, &thread->stop, hit->stop, deadline))
		;
	STORE(thread->stop, 0);
	if (hit->stop & WAIT_AT_SANDBOX)
		STORE(hit->segment->is_silenced, true);
}
