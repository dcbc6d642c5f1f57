// Finds the separate debug information of a stripped file.
#pragma once

#include <gelf.h>

#include "base/strings.h"

struct debug_search {
	const char *root;	    // the folder that the process sees as /
	const char *path;	    // of the stripped file
	const struct strings *more; // folders and files that the user has named
	struct strings *stale; // gets the files that have the right name, but are of another build
};

// Returns NULL if there is none.
Elf *debugfile_find(Elf *elf, const struct debug_search *search);
// Returns the symbols that MiniDebugInfo keeps within the file itself, or NULL. *memory must
// outlive them.
Elf *debugfile_unpack_mini(Elf *elf, void **memory);
