// Functions that the compiler has copied into their callers, from DWARF.
#pragma once

#include "hostd/symbols/lines.h"

// The function and source line of an instruction.
struct place {
	char *function; // "object+0x1a0" where there is no symbol
	char *file;	// or NULL
	int line;
	bool is_boundary; // a function or a line begins right there
};

struct places {
	struct place *items;
	size_t count;
};

// The last of `places` must be the function that holds the address. This appends the functions that
// are inlined there, outermost first, and sets each caller's line to that of its call.
void inlines_expand(const struct lines *lines, uint64_t address, struct places *places);
// Counts the inlined copies of the function at an address, within its own compilation unit.
size_t inlines_count_copies(const struct lines *lines, uint64_t address);
void place_clear(struct place *place);
void places_clear(struct places *places);
