// The sums in one block of a roll-up.
//
// Every record is added to several of these tables, which can hold hundreds of thousands of sums.
// They lie in one array because uthash would take three times the memory.
#include "db/rollup_sums.h"

#include <string.h>

#include "base/aggregate.h"

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

enum {
	FIRST_SLOT_COUNT = 64, // a power of two
	VARINT_BITS = 7,
	VARINT_MORE = 1 << VARINT_BITS,
	LONGEST_VARINT = 10
};

static size_t width_of(const struct collector *collector)
{
	return SUM_FIELDS + collector->field_count;
}

static int64_t *sum_at(const struct sums *sums, size_t position)
{
	return sums->cells + (position - 1) * width_of(sums->collector);
}

static bool is_key(const struct collector *collector, size_t cell)
{
	return cell < SUM_FIELDS ||
	       aggregate_is_key(collector->fields[cell - SUM_FIELDS].aggregate);
}

static size_t hash_key(const struct collector *collector, const int64_t *row)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < width_of(collector); i++) {
		if (!is_key(collector, i))
			continue;
		hash = (hash ^ (uint64_t)row[i]) * HASH_MULTIPLIER;
		hash ^= hash >> 32;
	}
	return hash;
}

static bool have_same_key(const struct collector *collector, const int64_t *a, const int64_t *b)
{
	for (size_t i = 0; i < width_of(collector); i++)
		if (a[i] != b[i] && is_key(collector, i))
			return false;
	return true;
}

// Returns the slot of the sum with the row's key, or else the empty slot where that sum belongs.
static uint32_t *find_slot(const struct sums *sums, const int64_t *row)
{
	for (size_t i = hash_key(sums->collector, row);; i++) {
		uint32_t *slot = &sums->slots[i & (sums->slot_count - 1)];
		if (!*slot || have_same_key(sums->collector, sum_at(sums, *slot), row))
			return slot;
	}
}

// At most half of the slots are ever in use.
static size_t capacity(const struct sums *sums)
{
	return sums->slot_count / 2;
}

static void grow(struct sums *sums)
{
	sums->slot_count = MAX(2 * sums->slot_count, FIRST_SLOT_COUNT);
	size_t cell_count = capacity(sums) * width_of(sums->collector);
	sums->cells = xrealloc(sums->cells, cell_count * sizeof(*sums->cells));
	free(sums->slots);
	sums->slots = xcalloc(sums->slot_count, sizeof(*sums->slots));
	for (uint32_t position = 1; position <= sums->count; position++)
		*find_slot(sums, sum_at(sums, position)) = position;
}

void sums_add(struct sums *sums, const int64_t *row)
{
	if (sums->count == capacity(sums))
		grow(sums);
	uint32_t *slot = find_slot(sums, row);
	if (*slot) {
		int64_t *sum = sum_at(sums, *slot);
		collector_combine(sums->collector, sum + SUM_FIELDS, false, row + SUM_FIELDS);
		return;
	}
	sums->count++;
	*slot = (uint32_t)sums->count;
	memcpy(sum_at(sums, *slot), row, width_of(sums->collector) * sizeof(*row));
}

void sums_clear(struct sums *sums)
{
	free(sums->cells);
	free(sums->slots);
	*sums = (struct sums){ .collector = sums->collector };
}

// Numbers are zigzag varints, like the sint64 of Protocol Buffers.
static void encode_number(struct buffer *buffer, int64_t number)
{
	uint64_t bits = (uint64_t)number << 1;
	if (number < 0)
		bits = ~bits;
	uint8_t bytes[LONGEST_VARINT];
	size_t size = 0;
	for (; bits >= VARINT_MORE; bits >>= VARINT_BITS)
		bytes[size++] = (uint8_t)(bits | VARINT_MORE);
	bytes[size++] = (uint8_t)bits;
	buffer_append(buffer, bytes, size);
}

static bool decode_number(struct encoded_sums *encoded, int64_t *ret)
{
	uint64_t bits = 0;
	for (int i = 0; i < LONGEST_VARINT && encoded->next < encoded->end; i++) {
		uint8_t byte = *encoded->next++;
		bits |= (uint64_t)(byte & (VARINT_MORE - 1)) << (i * VARINT_BITS);
		if (byte & VARINT_MORE)
			continue;
		bool is_negative = bits & 1;
		*ret = (int64_t)(is_negative ? ~(bits >> 1) : bits >> 1);
		return true;
	}
	return false;
}

void sums_encode(const struct sums *sums, struct buffer *ret)
{
	array_each(cell, sums->cells, sums->count * width_of(sums->collector))
		encode_number(ret, *cell);
}

bool sums_decode(struct encoded_sums *encoded, const struct collector *collector, int64_t *row)
{
	for (size_t i = 0; i < width_of(collector); i++)
		if (!decode_number(encoded, &row[i]))
			return false;
	return true;
}
