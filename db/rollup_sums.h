// The sums in one block of a roll-up: in memory while they grow, and encoded as the file keeps
// them.
#pragma once

#include "base/buffer.h"
#include "db/model.h"

// A sum is a row of numbers: these, and then the collector's fields.
enum {
	SUM_OWNER, // a thread or a process
	SUM_FRAME,
	SUM_FIELDS,
	SUM_MOST_CELLS = SUM_FIELDS + EXPSH_MAX_FIELDS
};

// Only `collector` needs to be set at first.
struct sums {
	const struct collector *collector;
	int64_t *cells; // one sum after another
	size_t count;
	uint32_t *slots; // a hash table of the sums' positions, which count from 1
	size_t slot_count;
};

// Combines a row with the sum of the same owner, frame and key fields.
void sums_add(struct sums *sums, const int64_t *row);
// Leaves the sums empty, and ready for use.
void sums_clear(struct sums *sums);
#define cleanup_sums __attribute__((cleanup(sums_clear)))

void sums_encode(const struct sums *sums, struct buffer *ret);

struct encoded_sums {
	const uint8_t *next, *end;
};

// Takes the next sum. Returns false if the bytes do not begin with a whole one.
bool sums_decode(struct encoded_sums *encoded, const struct collector *collector, int64_t *row);
