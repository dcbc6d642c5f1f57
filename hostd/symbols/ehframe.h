// A file's unwind entries (.eh_frame), which survive stripping, and its bytes as they would be
// loaded. Nothing changes after ehframe_load, so this needs no lock.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "hostd/arch/instruction.h"

// Addresses are those of the file's own symbols.
struct ehframe {
	const char *file;
	size_t file_size;
	GElf_Phdr *segments;
	size_t segment_count;

	// Sorted pairs of a function's start and its entry, both relative to the base.
	uint64_t base, table;
	size_t count;
	// The table, if the linker wrote none. ehframe_read shows it at an address past all
	// segments.
	int32_t (*made)[2];
};

void ehframe_load(struct ehframe *frames, Elf *elf);
void ehframe_clear(struct ehframe *frames);
// Any part of `size` that lies past the end of the segment reads as zeros.
bool ehframe_read(const struct ehframe *frames, uint64_t address, void *bytes, size_t size);
// Returns the file's bytes from the address to the end of its segment, or NULL.
const uint8_t *ehframe_bytes(const struct ehframe *frames, uint64_t address, size_t *size);
// Returns the string at the address, or "".
const char *ehframe_text(const struct ehframe *frames, uint64_t address);
bool ehframe_decode(const struct ehframe *frames, uint64_t address, struct instruction *ret);
// Gives the address of an offset in the file, within its executable segments.
bool ehframe_address_of(const struct ehframe *frames, uint64_t offset, uint64_t *ret);
// Finds the start of the function that holds an address. Returns false if no entry covers it.
bool ehframe_function_start(const struct ehframe *frames, uint64_t address, uint64_t *ret);
bool ehframe_function_range(const struct ehframe *frames, uint64_t address, uint64_t *start,
			    uint64_t *end);
