// Finds the separate debug information of a stripped file.
#pragma once

#include <gelf.h>

#include "base/strings.h"

struct debug_search {
	const char *root; // the folder that the process sees as /
	const char *path;
	const struct strings *more; // folders and files
	struct strings *stale;	    // files that have its name, but are of another build
};

Elf *debugfile_find(Elf *elf, const struct debug_search *search);
// The symbols that MiniDebugInfo keeps within the file itself, or NULL. *memory must outlive them.
Elf *debugfile_unpack_mini(Elf *elf, void **memory);
