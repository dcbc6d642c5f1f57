// Sets of pids, thread numbers or ranks, kept as sorted, inclusive ranges.
#pragma once

#include "base/error.h"

#define ID_MAX INT32_MAX

struct id_range {
	uint32_t first, last;
};

struct idset {
	struct id_range *ranges;
	size_t count;
};

void idset_add(struct idset *set, uint32_t first, uint32_t last);
void idset_add_all(struct idset *set, const struct idset *other);
// Adds one item as typed: 7, 3:9 or *.
struct error *idset_parse(struct idset *set, const char *item);
bool idset_contains(const struct idset *set, int64_t id);
bool idset_is_all(const struct idset *set);
// As it would be typed: "0:298,300".
char *idset_format(const struct idset *set);
void idset_clear(struct idset *set);

#define cleanup_idset __attribute__((cleanup(idset_clear)))

// A whole number from 0 to ID_MAX, and nothing else.
bool id_parse(const char *text, uint32_t *ret);
