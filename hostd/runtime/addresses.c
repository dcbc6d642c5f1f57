// The process's table of values by address, which all threads share without a lock.
#include "hostd/runtime/runtime.h"

enum {
	USER_SHIFT = 57 // addresses leave these bits free
};

// The key of a slot whose value is being written.
#define RESERVED UINT64_MAX

static uint64_t address_key(const struct hit *hit, uint64_t address)
{
	uint64_t user = runtime_user(hit) + 1;
	return user << USER_SHIFT | (address & ((UINT64_C(1) << USER_SHIFT) - 1));
}

static struct address_bucket *first_of_tier(struct segment *segment, uint32_t thread_count,
					    unsigned tier)
{
	return (void *)((char *)segment + segment_tier_offset(thread_count, tier));
}

static struct address_bucket *bucket_of(const struct hit *hit, uint64_t key, unsigned tier)
{
	return first_of_tier(hit->segment, hit->thread_count, tier) +
	       spread(key, ADDRESS_BITS + 2 * (int)tier);
}

// Returns how many tiers may hold the addresses that belong to a bucket of the first.
static unsigned count_tiers(const struct segment *segment, uint32_t thread_count, size_t first)
{
	if (!LOAD(segment->address_counts[first]))
		return 0;
	unsigned depth = LOAD(segment->address_depths[first]);
	return depth < segment_address_tiers(thread_count) ? depth + 1 : 1;
}

// Returns NULL if the key is not in the table. Its value lies ADDRESSES_A_BUCKET words further on.
static inline uint64_t *find_slot(const struct hit *hit, uint64_t key)
{
	unsigned tiers = count_tiers(hit->segment, hit->thread_count, spread(key, ADDRESS_BITS));
	for (unsigned tier = 0; tier < tiers; tier++) {
		struct address_bucket *bucket = bucket_of(hit, key, tier);
		for (size_t i = 0; i < ADDRESSES_A_BUCKET; i++)
			if (LOAD(bucket->keys[i]) == key)
				return &bucket->keys[i];
	}
	return NULL;
}

static int64_t *value_of(uint64_t *slot)
{
	return (int64_t *)((char *)slot + offsetof(struct address_bucket, values));
}

static bool replace_key(uint64_t *slot, uint64_t from, uint64_t to)
{
	return LOAD(*slot) == from &&
	       __atomic_compare_exchange_n(slot, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

static bool free_slot(struct segment *segment, uint64_t *slot, uint64_t key)
{
	if (!replace_key(slot, key, 0))
		return false;
	ADD(segment->address_counts[spread(key, ADDRESS_BITS)], -1);
	return true;
}

static void deepen(uint8_t *depth, uint8_t tier)
{
	uint8_t known = LOAD(*depth);
	while (known < tier && !__atomic_compare_exchange_n(depth, &known, tier, false,
							    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		;
}

bool runtime_remember(struct hit *hit, uint64_t address, int64_t value, int64_t *earlier)
{
	uint64_t key = address_key(hit, address);
	uint64_t *slot = find_slot(hit, key);
	*earlier = slot ? EXCHANGE(*value_of(slot), value) : 0;
	if (slot)
		return true;
	size_t first = spread(key, ADDRESS_BITS);
	for (unsigned tier = 0; tier < segment_address_tiers(hit->thread_count); tier++) {
		struct address_bucket *bucket = bucket_of(hit, key, tier);
		for (size_t i = 0; i < ADDRESSES_A_BUCKET; i++) {
			if (!replace_key(&bucket->keys[i], 0, RESERVED))
				continue;
			deepen(&hit->segment->address_depths[first], tier);
			ADD(hit->segment->address_counts[first], 1);
			STORE(bucket->values[i], value);
			STORE(bucket->keys[i], key);
			return true;
		}
	}
	runtime_note_loss(hit, LOSS_ADDRESSES_FULL);
	return false;
}

bool runtime_may_know(const struct hit *hit, uint64_t address)
{
	size_t first = spread(address_key(hit, address), ADDRESS_BITS);
	return LOAD(hit->segment->address_counts[first]) != 0;
}

bool runtime_look_up(const struct hit *hit, uint64_t address, int64_t *ret)
{
	uint64_t key = address_key(hit, address);
	uint64_t *slot = find_slot(hit, key);
	if (!slot)
		return false;
	int64_t value = LOAD(*value_of(slot));
	// Meanwhile, the slot may have gone to another address.
	if (LOAD(*slot) != key)
		return false;
	*ret = value;
	return true;
}

// Two threads that remember an address at the same moment leave it in two slots.
bool runtime_recall(struct hit *hit, uint64_t address, int64_t *ret)
{
	uint64_t key = address_key(hit, address);
	bool was_there = false;
	for (uint64_t *slot = find_slot(hit, key); slot; slot = find_slot(hit, key)) {
		int64_t value = LOAD(*value_of(slot));
		if (free_slot(hit->segment, slot, key)) {
			*ret = value;
			was_there = true;
		}
	}
	return was_there;
}

static void forget_in_bucket(struct segment *segment, struct address_bucket *bucket, unsigned user)
{
	for (size_t i = 0; i < ADDRESSES_A_BUCKET; i++) {
		uint64_t key = LOAD(bucket->keys[i]);
		if (key >> USER_SHIFT == user + 1)
			free_slot(segment, &bucket->keys[i], key);
	}
}

void runtime_forget_addresses(struct segment *segment, uint32_t thread_count, unsigned user)
{
	for (size_t first = 0; first < 1 << ADDRESS_BITS; first++) {
		unsigned tiers = count_tiers(segment, thread_count, first);
		for (unsigned tier = 0; tier < tiers; tier++) {
			struct address_bucket *buckets = first_of_tier(segment, thread_count, tier);
			for (size_t i = first << 2 * tier; i < (first + 1) << 2 * tier; i++)
				forget_in_bucket(segment, &buckets[i], user);
		}
	}
}
