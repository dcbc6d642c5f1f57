// A block of Open|SpeedShop's samples.
#include "db/openss/blob.h"

#include "base/clock.h"

#define LONGEST_INTERVAL (3600 * SECOND)
enum {
	WORD = 4,
	LONG = 8
};

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;
	while (size--)
		value = value << 8 | *bytes++;
	return value;
}

bool blob_parse(const uint8_t *bytes, size_t size, struct blob *ret)
{
	if (size < LONG + WORD)
		return false;
	size_t count = big_endian(bytes + LONG, WORD);
	if (size < LONG + 2 * WORD + count * (LONG + WORD))
		return false;
	const uint8_t *addresses = bytes + LONG + WORD;
	const uint8_t *counts = addresses + count * LONG + WORD;
	*ret = (struct blob){ .interval = big_endian(bytes, LONG),
			      .count = count,
			      .addresses = addresses,
			      .counts = counts };
	return big_endian(counts - WORD, WORD) == count && ret->interval <= LONGEST_INTERVAL;
}

uint64_t blob_address(const struct blob *blob, size_t index)
{
	return big_endian(blob->addresses + index * LONG, LONG);
}

unsigned blob_count(const struct blob *blob, size_t index)
{
	return blob->counts[index * WORD + WORD - 1];
}
