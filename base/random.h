// Numbers that name things across hosts and shells.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

// Returns a positive number that is not likely ever to be returned again.
static inline int64_t random_id(void)
{
	uint64_t bits;
	if (getentropy(&bits, sizeof(bits)))
		abort();
	return (int64_t)(bits >> 1) | 1;
}
