// An index of what an object's DWARF names outside of functions: variables, constants, enumerators
// and types.
#pragma once

#include "hostd/symbols/lines.h"

struct global {
	const char *name; // without its scopes
	char *qualified;  // with them, as in "solver::grid::count"
	Dwarf_Die die;
	Dwarf_Die unit;
	Dwarf_Die enumeration; // only for an enumerator
};

// Sorted by name.
struct globals {
	struct global *items;
	size_t count;
};

void globals_load(struct globals *globals, const struct lines *lines);
// Returns those of this name. The result points into the index.
struct globals globals_named(const struct globals *globals, const char *name);
// Whether it is a type, and not something that has a value.
bool global_is_type(const struct global *global);
void globals_clear(struct globals *globals);
