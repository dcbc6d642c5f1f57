// Source lines, from DWARF.
#pragma once

#include <elfutils/libdw.h>

#include "hostd/symbols/warnings.h"
#include "hostd/symbols/zstd_sections.h"

// An object's debug information. Any of the files may be NULL.
struct debug_files {
	Elf *main;
	Elf *supplement;  // has what dwz has found that several files share
	Elf *package;	  // a .dwp file
	const char *path; // the object's
	struct warnings *warnings;
};

struct lines {
	Dwarf *dwarf;	     // NULL where there is no debug information
	bool has_only_lines; // what else it describes must not be read
	Dwarf *supplement;
	struct debug_files files;
	struct unpacked_sections unpacked;
	struct split_units *split;
	struct unit_range *ranges;
	size_t count;
};

struct addresses {
	uint64_t *items;
	size_t count;
};

// Warns of what cannot be read.
void lines_load(struct lines *lines, const struct debug_files *files);
// Returns the unit that has the scopes and variables. With split DWARF it is not the given one,
// which is then only a skeleton.
Dwarf_Die lines_full_unit(const struct lines *lines, Dwarf_Die *unit);
Dwarf_Die *lines_unit_at(const struct lines *lines, uint64_t address);
char *lines_full_path(Dwarf_Die *unit, const char *file);
// The file is the caller's to free. is_start says whether a line's code begins right there.
bool lines_at(const struct lines *lines, uint64_t address, char **file, int *line, bool *is_start);
// Finds where each copy of a line begins. For a line without code, takes the next that has some.
// Returns false if no such file is known.
bool lines_find(const struct lines *lines, const char *file, int line, struct addresses *ret);
void lines_list_files(const struct lines *lines, struct strings *ret);
void lines_clear(struct lines *lines);
