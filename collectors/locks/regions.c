// Divides the time of OpenMP's threads: into work and waits in each parallel region, and the rest.
//
// The rest is serial work for a thread that forks, and idle time for the others.
#include <inttypes.h>

#include "base/clock.h"
#include "collectors/locks/locks.h"

#define OUTSIDE "[outside regions]"
// One that began before the attach, or whose body has no symbol.
#define UNSEEN "[unseen region]"

static void add_time(struct region_times *times, uint64_t region, int64_t time, int64_t count)
{
	array_each(item, times->items, times->count) {
		if (item->region == region) {
			item->time += time;
			item->count += count;
			return;
		}
	}
	array_push(times->items, times->count, { region, time, count });
}

static char *name_region(uint64_t region)
{
	return xasprintf("0x%" PRIx64, region);
}

char *regions_take_wait(struct lock_thread *thread, const struct wait *wait, int64_t time)
{
	struct openmp_thread *openmp = &thread->openmp;
	if (wait->region) {
		add_time(&openmp->work, wait->region, -time, 0);
		return name_region(wait->region);
	}
	if (wait->is_openmp && !openmp->slot) {
		openmp->is_known = true;
		openmp->is_in_unseen_region = true;
	}
	if (!openmp->is_known)
		return NULL;
	openmp->rest -= time;
	return xstrdup(openmp->is_in_unseen_region || wait->is_openmp ? UNSEEN : OUTSIDE);
}

static void take_body(struct openmp_thread *openmp, const struct expsh_event *event, int64_t time)
{
	openmp->is_known = true;
	openmp->is_in_unseen_region = false;
	openmp->slot = event->keys[KEY_SLOT];
	add_time(&openmp->work, event->address, time, 0);
	openmp->rest -= time;
}

// The sum of slot 0 counts the forks whose body was not seen.
static void take_fork(struct locks *locks, struct openmp_thread *openmp,
		      const struct expsh_event *event)
{
	int64_t slot = event->keys[KEY_SLOT];
	if (slot > 0 && slot <= MOST_SLOTS) {
		if (!locks->closing_waits)
			locks->closing_waits = xcalloc(MOST_SLOTS + 1, sizeof(struct region_times));
		add_time(&locks->closing_waits[slot], event->keys[KEY_BODY], event->sum,
			 event->bytes);
		return;
	}
	openmp->is_known = true;
	openmp->is_master = true;
	if (!event->sum)
		return;
	openmp->is_in_unseen_region = true;
	locks->run->agent->note_loss(locks->run,
				     "parallel regions were in code without symbols, so their "
				     "closing barriers are not told from their work",
				     event->sum);
}

void regions_take_sums(struct locks *locks, struct lock_thread *thread,
		       const struct expsh_event *event)
{
	if (event->hook == HOOK_BODY)
		take_body(&thread->openmp, event, event->sum);
	else if (event->hook != HOOK_TASK)
		take_fork(locks, &thread->openmp, event);
	else
		locks->run->agent->note_loss(locks->run,
					     "OpenMP tasks were made; those that ran within a "
					     "barrier or a taskwait count as waiting there",
					     event->count);
}

void regions_take_open_call(struct locks *locks, struct lock_thread *thread,
			    const struct expsh_event *event)
{
	if (event->hook == HOOK_BODY) {
		thread->openmp.is_in_body = true;
		take_body(&thread->openmp, event, event->duration);
		return;
	}
	thread->openmp.is_in_fork = true;
	thread->openmp.is_master = true;
	locks->fork_open_at = clock_now();
}

// Waits can be reported before the body that they were in, so a negative amount is carried on.
static void record_work(struct locks *locks, struct region_times *work, struct expsh_origin origin)
{
	array_each(item, work->items, work->count) {
		if (item->time <= 0)
			continue;
		cleanup_free char *region = name_region(item->region);
		origin.callee = item->region;
		locks_emit(locks, &origin,
			   &(struct lock_record){ .region = region, .work = item->time });
		item->time = 0;
	}
}

// A wait that is longer than the timer's step is spread over the time slices before it.
static void record_closing_wait(struct locks *locks, struct region_time *wait,
				struct expsh_origin origin)
{
	cleanup_free char *region = name_region(wait->region);
	struct lock_record record = { .lock = "[end of region]",
				      .kind = "barrier",
				      .region = region,
				      .waits = wait->count / COUNT_SCALE };
	origin.callee = wait->region;
	wait->count %= COUNT_SCALE;
	while (wait->time > 0 || record.waits) {
		record.time = MIN(wait->time, SLICE);
		locks_emit(locks, &origin, &record);
		wait->time -= record.time;
		record.waits = 0;
		origin.time = MAX(origin.time - SLICE, 0);
	}
}

// Returns whether a region has ended for the thread.
static bool record_closing_waits(struct locks *locks, struct openmp_thread *openmp,
				 const struct expsh_origin *origin)
{
	if (!locks->closing_waits || openmp->slot < 1 || openmp->slot > MOST_SLOTS)
		return false;
	bool has_ended = false;
	const struct region_times *waits = &locks->closing_waits[openmp->slot];
	array_each(wait, waits->items, waits->count) {
		has_ended |= wait->time > 0;
		openmp->rest -= wait->time;
		record_closing_wait(locks, wait, *origin);
	}
	return has_ended;
}

static void record_rest(struct locks *locks, struct openmp_thread *openmp,
			const struct expsh_origin *origin)
{
	struct lock_record record = { .region = openmp->is_in_unseen_region ? UNSEEN : OUTSIDE };
	if (openmp->is_master || openmp->is_in_unseen_region)
		record.work = openmp->rest;
	else
		record.idle = openmp->rest;
	locks_emit(locks, origin, &record);
	openmp->rest = 0;
}

void regions_settle(struct locks *locks, struct lock_thread *thread,
		    const struct expsh_event *event)
{
	struct openmp_thread *openmp = &thread->openmp;
	openmp->is_in_body = false;
	openmp->is_in_fork = false;
	if (!openmp->is_known)
		return;
	record_work(locks, &openmp->work, *event->origin);
	openmp->rest += event->duration;
	bool has_region_ended = record_closing_waits(locks, openmp, event->origin);
	// What the thread did just before its first hit is not known.
	if (!openmp->has_settled && !openmp->is_in_unseen_region)
		openmp->rest = 0;
	openmp->has_settled = true;
	// While a region runs, the rest may yet turn out to be a wait at its closing barrier.
	bool may_be_waiting = clock_now() - locks->fork_open_at < 2 * SLICE && !has_region_ended &&
			      !openmp->is_in_unseen_region;
	if (openmp->rest > 0 && !may_be_waiting)
		record_rest(locks, openmp, event->origin);
}
