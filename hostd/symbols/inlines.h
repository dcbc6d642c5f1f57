// Functions that the compiler has copied into their callers, from DWARF.
#pragma once

#include "hostd/symbols/lines.h"

// Where an instruction is, in words.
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

// The last place is the function that holds the address. Those that are inlined there are added,
// outermost first, and each caller's line becomes that of its call.
void inlines_expand(const struct lines *lines, uint64_t address, struct places *places);
// How many copies there are of the function at an address, in its own source file's code.
size_t inlines_count_copies(const struct lines *lines, uint64_t address);
void place_clear(struct place *place);
void places_clear(struct places *places);
