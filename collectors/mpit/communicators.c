// The members of a process's communicators.
#include "collectors/mpit/communicators.h"

#include "base/clock.h"
#include "collectors/mpit/programs.h"

// The sums of a communicator's last calls come after the report that it has been freed.
#define KEPT_AFTER_FREE (10 * SECOND)

static void communicator_free(struct communicator *communicator)
{
	strings_clear(&communicator->others);
	strings_clear(&communicator->later);
	free(communicator->stretches);
	free(communicator);
}

struct communicator *communicators_find(const struct communicators *communicators, int64_t key)
{
	struct communicator *communicator;
	HASH_FIND(hh, communicators->table, &key, sizeof(key), communicator);
	return communicator;
}

static void sweep(struct communicators *communicators, int64_t now)
{
	if (now - communicators->swept_at < SECOND)
		return;
	communicators->swept_at = now;
	hash_each(communicator, communicators->table) {
		if (communicator->freed_at && now - communicator->freed_at > KEPT_AFTER_FREE) {
			HASH_DEL(communicators->table, communicator);
			communicator_free(communicator);
		}
	}
}

// One thread's report of a free may come before another's report of the members.
static struct communicator *get(struct communicators *communicators, int64_t key)
{
	struct communicator *communicator = communicators_find(communicators, key);
	if (communicator)
		return communicator;
	const int64_t mask = (1 << SIZE_BITS) - 1;
	communicator = NEW(struct communicator, .key = key, .size = key & mask,
			   .own_index = (key >> SIZE_BITS & mask) - RANK_BIAS);
	array_push(communicator->stretches, communicator->stretch_count, { .step = 1 });
	HASH_ADD(hh, communicators->table, key, sizeof(key), communicator);
	return communicator;
}

void communicators_take(struct communicators *communicators, const struct expsh_event *event)
{
	sweep(communicators, event->time);
	struct communicator *communicator = get(communicators, event->keys[0]);
	if (event->keys[1] == COMMUNICATOR_FREED)
		communicator->freed_at = event->time;
	if (event->keys[1] != COMMUNICATOR_STEP)
		return;
	int64_t index = event->keys[2];
	int64_t step = event->keys[3];
	int64_t before = index ? communicator_rank(communicator, index - 1) : -1;
	array_push(communicator->stretches, communicator->stretch_count,
		   { index, before + step, step });
}

void communicators_clear(struct communicators *communicators)
{
	hash_free(communicators->table, communicator_free);
}

int64_t communicator_rank(const struct communicator *communicator, int64_t index)
{
	if (index < 0 || index >= communicator->size)
		return -1;
	size_t low = 0, high = communicator->stretch_count;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		if (communicator->stretches[middle].first_index <= index)
			low = middle;
		else
			high = middle;
	}
	const struct stretch *stretch = &communicator->stretches[low];
	return stretch->first_rank + (index - stretch->first_index) * stretch->step;
}

const struct strings *communicator_partners(struct communicator *communicator, bool only_later)
{
	struct strings *lists = only_later ? &communicator->later : &communicator->others;
	if (lists->count)
		return lists;
	cleanup_ranklist struct ranklist ranks = { 0 };
	for (int64_t index = only_later ? communicator->own_index : 0; index < communicator->size;
	     index++) {
		int64_t rank = communicator_rank(communicator, index);
		if (index != communicator->own_index && rank >= 0)
			array_push(ranks.items, ranks.count, (int32_t)rank);
	}
	ranklist_format(&ranks, lists);
	return lists;
}
