// A thread's sums by their keys.
#include "hostd/runtime/runtime.h"

enum {
	SUM_HEAD_WORDS = sizeof(struct sum) / sizeof(uint64_t),
	LONGEST_SUM_WORDS = SUM_HEAD_WORDS + MOST_KEYS,
};

struct sum_key {
	uint64_t tag, function, caller;
	const int64_t *keys;
	unsigned count;
};

static bool has_key(const struct sum *sum, const struct sum_key *key)
{
	if (sum->tag != key->tag || sum->function != key->function || sum->caller != key->caller)
		return false;
	for (unsigned i = 0; i < key->count; i++)
		if (sum->keys[i] != key->keys[i])
			return false;
	return true;
}

static size_t first_index(const struct sum_key *key)
{
	uint64_t mix = key->tag + key->function * 31 + key->caller * 1021;
	for (unsigned i = 0; i < key->count; i++)
		mix = (mix ^ mix >> 29) * 0xbf58476d1ce4e5b9 + (uint64_t)key->keys[i];
	return spread(mix, SUM_INDEX_BITS);
}

// The agent has left the table's words zeroed.
static struct sum *add_sum(struct sum_table *table, size_t index, const struct sum_key *key)
{
	uint32_t used = table->used;
	if (used > SUM_WORDS - LONGEST_SUM_WORDS)
		return NULL;
	struct sum *sum = (struct sum *)&table->words[used];
	sum->tag = key->tag;
	sum->function = key->function;
	sum->caller = key->caller;
	sum->totals.min = INT64_MAX;
	sum->totals.max = INT64_MIN;
	for (unsigned i = 0; i < key->count; i++)
		STORE(sum->keys[i], key->keys[i]);
	STORE(table->used, used + SUM_HEAD_WORDS + key->count);
	table->index[index] = used + 1;
	return sum;
}

// Returns NULL if the table is full.
static inline struct sum *find_or_add_sum(struct sum_table *table, const struct sum_key *key)
{
	size_t index = first_index(key);
	for (size_t tries = 0; tries < 1 << SUM_INDEX_BITS; tries++) {
		unsigned place = table->index[index];
		if (!place)
			return add_sum(table, index, key);
		if (place > SUM_WORDS - LONGEST_SUM_WORDS + 1)
			return NULL;
		struct sum *sum = (struct sum *)&table->words[place - 1];
		if (has_key(sum, key))
			return sum;
		index = (index + 1) % (1 << SUM_INDEX_BITS);
	}
	return NULL;
}

static bool is_other_table_empty(const struct thread_area *thread)
{
	return !LOAD(thread->tables[!thread->table].used);
}

// Leaves the full table to the agent.
static RARE struct sum *change_tables(struct hit *hit, const struct sum_key *key)
{
	struct thread_area *thread = hit->thread;
	if (!runtime_await_agent(hit, is_other_table_empty))
		return NULL;
	STORE(thread->table, !thread->table);
	runtime_ring_doorbell(hit->segment);
	return find_or_add_sum(&thread->tables[thread->table & 1], key);
}

struct totals *runtime_totals(struct hit *hit, unsigned step, const int64_t *keys, unsigned count)
{
	struct thread_area *thread = hit->thread;
	bool keeps_caller = runtime_settings(hit)->keeps_caller;
	struct sum_key key = { .tag = sum_tag(hit->action->settings, runtime_user(hit), step,
					      count),
			       .function = hit->function,
			       .caller = keeps_caller ? thread->values[VALUE_CALLER] : 0,
			       .keys = keys,
			       .count = count };
	struct sum *sum = find_or_add_sum(&thread->tables[thread->table & 1], &key);
	if (!sum)
		sum = change_tables(hit, &key);
	return sum ? &sum->totals : NULL;
}
