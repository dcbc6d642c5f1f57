// Takes the threads' results out of a segment.
#include <sys/mman.h>

#include "hostd/sources/jumps/shared.h"

// A thread that turns hits away for this long, without leaving its hook, has left it by longjmp.
#define LONGEST_HOOK SECOND

enum {
	SUM_HEAD_WORDS = sizeof(struct sum) / sizeof(uint64_t)
};

static const char *const loss_reasons[LOSSES] = {
	[LOSS_NESTED] = "hits were not counted, as a signal handler made them within another hook",
	[LOSS_NO_THREAD] = "hits were not counted, as hooks had no room for more threads",
	[LOSS_NO_ROOM] = "hits were not counted, as the agent did not make room for them in time",
	[LOSS_UNMATCHED] = UNMATCHED_REASON,
	[LOSS_DIVISION] =
		"clauses were cut short by a division by zero, or by a bad pointer or subscript",
	[LOSS_ADDRESSES_FULL] = "addresses were not remembered, as their table had no room",
	[LOSS_ROUNDS] = "hits were cut short, as their programs repeated too often",
	[LOSS_FOREIGN_CALL] = FOREIGN_CALL_REASON,
};

// Returns NULL for the results of a user that has gone.
static struct segment_user *find_user(const struct shared *shared, unsigned index,
				      uint32_t settings)
{
	struct segment_user *user = index < MOST_USERS ? shared->users[index] : NULL;
	return user && user->source && settings >= user->first_offset ? user : NULL;
}

static bool split_copies(uint8_t *bytes, struct taken_record *taken)
{
	size_t offset = sizeof(*taken->record);
	for (size_t i = 0; i < COPIES; i++) {
		size_t size = taken->record->copied[i];
		if (size > taken->record->size - offset)
			return false;
		taken->copies[i] = (ProtobufCBinaryData){ size, bytes + offset };
		offset += size;
	}
	return true;
}

static void wake_if_waiting(struct thread_area *area)
{
	ADD(area->wakes, 1);
	if (LOAD(area->is_waiting))
		runtime_wake(&area->wakes);
}

void shared_drain_ring(struct shared *shared, struct thread_area *area, pid_t tid)
{
	uint64_t tail = area->ring_tail;
	uint64_t head = LOAD(area->ring_head);
	if (head == tail)
		return;
	uint64_t offset = tail - LOAD(area->ring_start);
	size_t size = offset <= RING_BYTES && head - tail <= RING_BYTES - offset ? head - tail : 0;
	// The copy lets the thread go on at once, and cannot change between a check and a use.
	cleanup_free uint8_t *bytes = xmemdup(area->ring + (size ? offset : 0), MAX(size, 1));
	STORE(area->ring_tail, head);
	wake_if_waiting(area);
	for (size_t at = 0; size - at >= sizeof(struct ring_record);) {
		struct taken_record taken = { .tid = tid, .record = (void *)(bytes + at) };
		const struct ring_record *record = taken.record;
		if (record->size < sizeof(*record) || record->size > size - at ||
		    record->size % 8 || !split_copies(bytes + at, &taken))
			return;
		taken.time =
			MIN((int64_t)((uint64_t)record->time + shared->clock_offset), clock_now());
		struct segment_user *user = find_user(shared, record->user, record->settings);
		if (user)
			user->on_record(user->source, &taken);
		at += record->size;
	}
}

static int64_t growth(int64_t *total, int64_t *taken)
{
	int64_t now = LOAD(*total);
	uint64_t added = (uint64_t)now - (uint64_t)*taken;
	*taken = now;
	return (int64_t)added;
}

// A value that lay between the extremes just as they were taken has left no trace in the new ones.
// The earlier extreme then stands in, which keeps the overall one true.
static int64_t take_extreme(int64_t *extreme, int64_t *taken, int64_t none)
{
	int64_t found = EXCHANGE(*extreme, none);
	if (found != none || !*taken)
		*taken = found;
	return *taken;
}

static void take_totals(struct sum *sum, struct totals *ret)
{
	ret->count = growth(&sum->totals.count, &sum->taken.count);
	ret->hits = growth(&sum->totals.hits, &sum->taken.hits);
	ret->sum = growth(&sum->totals.sum, &sum->taken.sum);
	ret->bytes = growth(&sum->totals.bytes, &sum->taken.bytes);
	if (!ret->count)
		return;
	// A hit whose count the thread has yet to add is left until that has come.
	if (ret->hits > ret->count) {
		sum->taken.hits -= ret->hits - ret->count;
		ret->hits = ret->count;
	}
	ret->min = take_extreme(&sum->totals.min, &sum->taken.min, INT64_MAX);
	ret->max = take_extreme(&sum->totals.max, &sum->taken.max, INT64_MIN);
}

struct sum_for_user {
	unsigned user;
	struct taken_sum sum;
};

struct area_drain {
	struct shared *shared;
	struct thread_area *area;
	pid_t tid;
	int64_t time;
	struct sum_for_user *sums; // of all areas so far
	size_t sum_count;
};

static void take_sum(struct area_drain *drain, struct sum *sum, uint64_t tag)
{
	struct taken_sum taken = { .tid = drain->tid,
				   .settings = tag >> 32,
				   .step = tag >> 16 & 0xffff,
				   .function = sum->function,
				   .caller = sum->caller,
				   .key_count = tag & 0xff,
				   .time = drain->time };
	bool has_only_hits = taken.step == STEP_OF_HITS || taken.step == STEP_OF_RETURNS;
	if (has_only_hits ? LOAD(sum->totals.hits) == sum->taken.hits
			  : LOAD(sum->totals.count) == sum->taken.count)
		return;
	memcpy(taken.keys, sum->keys, taken.key_count * sizeof(*taken.keys));
	take_totals(sum, &taken.totals);
	const struct segment_user *user = find_user(drain->shared, tag >> 8 & 0xff, taken.settings);
	if (!user)
		return;
	taken.waited = EXCHANGE(drain->area->waited[user->index], 0);
	array_push(drain->sums, drain->sum_count, { user->index, taken });
}

static void take_table(struct area_drain *drain, struct sum_table *table)
{
	size_t used = MIN(LOAD(table->used), SUM_WORDS);
	for (size_t at = 0; at + SUM_HEAD_WORDS <= used;) {
		struct sum *sum = (struct sum *)&table->words[at];
		uint64_t tag = LOAD(sum->tag);
		size_t key_count = tag & 0xff;
		at += SUM_HEAD_WORDS + key_count;
		if (key_count > MOST_KEYS || at > used)
			return;
		take_sum(drain, sum, tag);
	}
}

static void take_tables(struct area_drain *drain)
{
	struct thread_area *area = drain->area;
	unsigned current = LOAD(area->table) & 1;
	struct sum_table *other = &area->tables[!current];
	// The thread goes over to the other table only when that is empty, so one that is not empty
	// may have become the current one since `current` was read.
	if (LOAD(other->used) && (LOAD(area->table) & 1) == current) {
		take_table(drain, other);
		memset(other->index, 0, sizeof(other->index));
		memset(other->words, 0, sizeof(other->words));
		STORE(other->used, 0);
		wake_if_waiting(area);
	}
	take_table(drain, &area->tables[current]);
}

static void review_busy(struct area_watch *watch, struct thread_area *area, int64_t now)
{
	uint64_t busy = LOAD(area->busy);
	if (!busy || busy != watch->busy || area->hits != watch->hits) {
		watch->busy = busy;
		watch->hits = area->hits;
		watch->turned_away = area->turned_away;
		watch->busy_since = now;
	} else if (area->turned_away != watch->turned_away &&
		   now - watch->busy_since > LONGEST_HOOK) {
		STORE(area->busy, 0);
	}
}

static void free_area(struct shared *shared, size_t index)
{
	struct segment *segment = shared->segment;
	struct thread_area *area = &segment->threads[index];
	for (size_t user = 0; user < MOST_USERS; user++)
		if (area->open_counts[user] > 0)
			ADD(segment->losses[user][LOSS_UNMATCHED], area->open_counts[user]);
	madvise(area, sizeof(*area), shared->id < 0 ? MADV_DONTNEED : MADV_REMOVE);
	shared->watches[index] = (struct area_watch){ 0 };
	STORE(segment->owners[index], 0);
}

static bool has_ended(const struct shared *shared, pid_t tid)
{
	return syscall(SYS_tgkill, shared->pid, tid, 0) != 0 && errno == ESRCH;
}

static void take_losses(struct shared *shared)
{
	array_each(user, shared->users, MOST_USERS) {
		for (size_t loss = 0; *user && (*user)->source && loss < LOSSES; loss++) {
			int64_t count = EXCHANGE(shared->segment->losses[(*user)->index][loss], 0);
			if (count > 0)
				source_note_loss((*user)->source, loss_reasons[loss],
						 MIN(count, INT32_MAX));
		}
	}
}

static void announce_sweep(struct shared *shared, size_t free_areas)
{
	struct segment *segment = shared->segment;
	STORE(segment->is_full, free_areas == 0);
	ADD(segment->sweeps, 1);
	if (EXCHANGE(segment->wants_sweep, false))
		runtime_wake(&segment->sweeps);
}

void shared_drain(struct shared *shared, bool sweeps)
{
	// Handing a result on may make a collector meet a thread, or fail.
	if (shared->is_draining)
		return;
	shared->is_draining = true;
	int64_t now = clock_now();
	struct area_drain drain = { .shared = shared,
				    .time = now - MIN(now - shared->drained_at, SLICE) / 2 };
	shared->drained_at = now;
	for (size_t i = 0; i < shared_areas_in_use(shared); i++) {
		drain.area = &shared->segment->threads[i];
		drain.tid = LOAD(shared->segment->owners[i]);
		shared->watches[i].has_ended =
			sweeps && drain.tid > 0 && has_ended(shared, drain.tid);
		if (drain.tid > 0)
			take_tables(&drain);
	}
	// A sum may refer to an earlier record of any thread's, so the rings are read after the
	// sums, and handed on before them.
	size_t free_areas = shared->thread_count;
	for (size_t i = 0; i < shared_areas_in_use(shared); i++) {
		struct thread_area *area = &shared->segment->threads[i];
		pid_t tid = LOAD(shared->segment->owners[i]);
		if (tid <= 0)
			continue;
		shared_drain_ring(shared, area, tid);
		review_busy(&shared->watches[i], area, now);
		if (shared->watches[i].has_ended)
			free_area(shared, i);
		else
			free_areas--;
	}
	array_each(taken, drain.sums, drain.sum_count) {
		const struct segment_user *user =
			find_user(shared, taken->user, taken->sum.settings);
		if (user)
			user->on_sum(user->source, &taken->sum);
	}
	free(drain.sums);
	take_losses(shared);
	if (sweeps)
		announce_sweep(shared, free_areas);
	shared->is_draining = false;
}

int64_t shared_count_open_calls(const struct segment_user *user)
{
	int64_t count = 0;
	for (size_t i = 0; i < shared_areas_in_use(user->shared); i++)
		count += user->shared->segment->threads[i].open_counts[user->index];
	return count;
}
