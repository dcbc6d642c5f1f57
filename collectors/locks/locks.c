// locks: waits by lock, holder and call stack, and the work and waits in OpenMP's regions.
#define EXPSH_COLLECTOR_SYMBOL collector_locks
#include "collectors/locks/locks.h"

#include <inttypes.h>

static const struct expsh_field fields[] = {
	{ "lock", "address", EXPSH_TEXT, EXPSH_KEY, "its variable, or else its address" },
	{ "kind", "", EXPSH_TEXT, EXPSH_KEY, "mutex, rwlock, condition, barrier and so on" },
	{ "holder", "thread", EXPSH_INT, EXPSH_KEY, "the thread that held it as the wait began" },
	{ "region", "address", EXPSH_TEXT, EXPSH_KEY, "the parallel region" },
	{ "waits", "count", EXPSH_INT, EXPSH_SUM, "waits that have ended" },
	{ "seconds", "ns", EXPSH_INT, EXPSH_SUM, "waiting" },
	{ "work_seconds", "ns", EXPSH_INT, EXPSH_SUM, "OpenMP's work" },
	{ "wait_seconds", "ns", EXPSH_INT, EXPSH_SUM, "OpenMP's waits" },
	{ "idle_seconds", "ns", EXPSH_INT, EXPSH_SUM, "idling between regions" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vLocks", "the locks that were waited for longest", "lock,~kind,~holder;seconds,waits",
	  "seconds" },
	{ "lockHolders", "who waited where, and for whom",
	  "lock,holder,threads,functions;seconds,waits", "seconds" },
	{ "ompRegions", "each thread's work and waits in each parallel region",
	  "region,threads;work_seconds,wait_seconds,idle_seconds", "work_seconds" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	if (locks_hook(run))
		return -1;
	run->state = NEW(struct locks, .run = run);
	return 0;
}

static void thread_free(struct lock_thread *thread)
{
	free(thread->recent);
	free(thread->openmp.work.items);
	free(thread);
}

static void stop(struct expsh_run *run)
{
	struct locks *locks = run->state;
	hash_free(locks->threads, thread_free);
	array_each(waits, locks->closing_waits, MOST_SLOTS + 1)
		free(waits->items);
	free(locks->closing_waits);
	free(locks);
}

static struct lock_thread *get_thread(struct locks *locks, int32_t tid)
{
	struct lock_thread *thread;
	HASH_FIND(hh, locks->threads, &tid, sizeof(tid), thread);
	if (!thread) {
		thread = NEW(struct lock_thread, .tid = tid);
		HASH_ADD(hh, locks->threads, tid, sizeof(tid), thread);
	}
	return thread;
}

void locks_emit(struct locks *locks, const struct expsh_origin *origin,
		const struct lock_record *record)
{
	const union expsh_value values[] = {
		{ .s = record->lock },	 { .s = record->kind },
		{ .i = record->holder }, { .s = record->region },
		{ .i = record->waits },	 { .i = record->time },
		{ .i = record->work },	 { .i = record->region ? record->time : 0 },
		{ .i = record->idle },
	};
	locks->run->agent->emit_at(locks->run, origin, values);
}

static void record_wait(struct locks *locks, struct lock_thread *thread,
			const struct expsh_origin *origin, const struct wait *wait, int64_t waits,
			int64_t time)
{
	cleanup_free char *lock =
		wait->lock ? xasprintf("0x%" PRIx64, wait->lock) : xasprintf("[%s]", wait->kind);
	cleanup_free char *region = regions_take_wait(thread, wait, time);
	struct lock_record record = {
		.lock = lock, .kind = wait->kind, .region = region, .waits = waits, .time = time
	};
	// The last thread to have got an OpenMP lock may be the one that waits now.
	if (wait->holder != thread->tid || !wait->is_openmp)
		record.holder = wait->holder;
	locks_emit(locks, origin, &record);
}

static struct wait describe_wait(const struct expsh_event *event)
{
	if (event->hook == HOOK_FUTEX)
		return futex_describe(event->keys, event->name);
	return (struct wait){ .lock = event->keys[KEY_LOCK],
			      .kind = locks_kind_of(event->hook),
			      .holder = event->keys[KEY_OWNER],
			      .region = event->keys[KEY_REGION],
			      .is_openmp = event->hook >= HOOK_BARRIER };
}

// A thread with no frame of the application's is one of a runtime's, and has nothing to do. The
// master's wait at the closing barrier is measured by its fork.
static bool is_left_out(const struct lock_thread *thread, const struct expsh_event *event)
{
	return !*event->caller_name || (thread->openmp.is_in_fork && !thread->openmp.is_in_body);
}

static int on_return(struct expsh_run *run, const struct expsh_event *event)
{
	struct lock_thread *thread = get_thread(run->state, event->tid);
	if (!thread->recent)
		thread->recent = xcalloc(RECENT_WAITS, sizeof(*thread->recent));
	struct recent_wait *recent = &thread->recent[thread->recent_count++ % RECENT_WAITS];
	*recent = (struct recent_wait){ .hook = event->hook,
					.key = event->keys[KEY_LOCK],
					.frame = event->origin->frame,
					.is_left_out = !*event->caller_name,
					.wait = describe_wait(event) };
	if (!event->keys[KEY_IS_SAMPLE] && !recent->is_left_out)
		record_wait(run->state, thread, event->origin, &recent->wait, 1, event->sum);
	return 0;
}

// Divides waits that have no stacks among the thread's last waits for that lock that had one.
static void share_out(struct locks *locks, struct lock_thread *thread,
		      const struct expsh_event *event)
{
	const struct recent_wait *like[RECENT_WAITS];
	int64_t count = 0;
	array_each(recent, thread->recent, MIN(thread->recent_count, RECENT_WAITS))
		if (recent->hook == event->hook && recent->key == event->keys[KEY_LOCK] &&
		    recent->wait.region == (uint64_t)event->keys[KEY_REGION])
			like[count++] = recent;
	if (!count) {
		struct wait wait = describe_wait(event);
		record_wait(locks, thread, event->origin, &wait, event->count, event->sum);
	}
	for (int64_t i = 0; i < count; i++) {
		struct expsh_origin origin = *event->origin;
		origin.frame = like[i]->frame;
		if (!like[i]->is_left_out)
			record_wait(locks, thread, &origin, &like[i]->wait,
				    (event->count + i) / count, (event->sum + i) / count);
	}
	locks->run->agent->note_loss(
		locks->run,
		"waits came too fast for a stack each; they are in the totals, "
		"and shared out among stacks and holders by samples",
		event->count);
}

static int on_sums(struct expsh_run *run, const struct expsh_event *event)
{
	struct lock_thread *thread = get_thread(run->state, event->tid);
	if (event->hook < WAIT_HOOKS)
		share_out(run->state, thread, event);
	else
		regions_take_sums(run->state, thread, event);
	return 0;
}

static int on_open_call(struct expsh_run *run, const struct expsh_event *event)
{
	struct lock_thread *thread = get_thread(run->state, event->tid);
	if (event->hook >= WAIT_HOOKS) {
		regions_take_open_call(run->state, thread, event);
	} else if (!is_left_out(thread, event)) {
		struct wait wait = describe_wait(event);
		record_wait(run->state, thread, event->origin, &wait, 0, event->duration);
	}
	return 0;
}

static int on_sample(struct expsh_run *run, const struct expsh_event *event)
{
	struct lock_thread *thread = get_thread(run->state, event->tid);
	if (is_left_out(thread, event))
		return 0;
	struct wait wait = futex_describe_sample(event->tid, event->args, event->name);
	record_wait(run->state, thread, event->origin, &wait, 0, event->duration);
	return 0;
}

static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
	regions_settle(run->state, get_thread(run->state, event->tid), event);
	return 0;
}

static int on_thread_end(struct expsh_run *run, const struct expsh_event *event)
{
	struct locks *locks = run->state;
	struct lock_thread *thread = get_thread(locks, event->tid);
	regions_settle(locks, thread, event);
	HASH_DEL(locks->threads, thread);
	thread_free(thread);
	return 0;
}

EXPSH_COLLECTOR(.name = "locks", .alias = "pthreads",
		.summary = "waits for locks, conditions and OpenMP's barriers", .fields = fields,
		.views = views, .start = start, .stop = stop, .on_return = on_return,
		.on_sums = on_sums, .on_open_call = on_open_call, .on_sample = on_sample,
		.on_timer = on_timer, .on_thread_end = on_thread_end, .keeps_stacks = 1);
