// Source lines, from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include "base/strings.h"

struct lines {
	Dwarf *dwarf; // NULL where there is no debug information
	struct unit_range *ranges;
	size_t count;
};

struct addresses {
	uint64_t *items;
	size_t count;
};

void lines_load(struct lines *lines, Elf *elf, Elf *debug);
Dwarf_Die *lines_unit_at(const struct lines *lines, uint64_t address);
char *lines_full_path(Dwarf_Die *unit, const char *file);
// The file is the caller's to free. is_start says whether a line's code begins right there.
bool lines_at(const struct lines *lines, uint64_t address, char **file, int *line, bool *is_start);
// Finds where each copy of a line begins. For a line without code, takes the next that has some.
// Returns false if no such file is known.
bool lines_find(const struct lines *lines, const char *file, int line, struct addresses *ret);
void lines_list_files(const struct lines *lines, struct strings *ret);
void lines_clear(struct lines *lines);
