// A file's unwind entries, which stripping leaves, and its bytes as they would be loaded. Nothing
// changes after ehframe_load, so this needs no lock.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

// Addresses are those of the file's own symbols.
struct ehframe {
	const char *file;
	size_t file_size;
	GElf_Phdr *segments;
	size_t segment_count;

	// Sorted pairs of a function's start and its entry, both relative to the base.
	uint64_t base, table;
	size_t count;
	int32_t (*made)[2]; // where the linker wrote none: it then seems to lie past all segments
};

void ehframe_load(struct ehframe *frames, Elf *elf);
void ehframe_clear(struct ehframe *frames);
// What is left of `size` at the end of a segment reads as zeros.
bool ehframe_read(const struct ehframe *frames, uint64_t address, void *bytes, size_t size);
bool ehframe_function_start(const struct ehframe *frames, uint64_t address, uint64_t *ret);
