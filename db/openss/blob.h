// A block of Open|SpeedShop's samples, in XDR: the interval, the addresses, and a count for each.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct blob {
	uint64_t interval; // in nanoseconds
	size_t count;
	const uint8_t *addresses, *counts;
};

// It borrows the bytes. False if they are no such block.
bool blob_parse(const uint8_t *bytes, size_t size, struct blob *ret);
uint64_t blob_address(const struct blob *blob, size_t index);
// Returns the samples at an address. In a block of stacks, 0 marks a caller of the address before.
unsigned blob_count(const struct blob *blob, size_t index);
