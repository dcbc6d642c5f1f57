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

// Returns NULL if there is none. Otherwise *path is the file's, for the caller to free.
Elf *debugfile_find(Elf *elf, const struct debug_search *search, char **path);
// The rest take the file that has an object's DWARF. Each returns NULL if there is none.
// Returns the name of the file to which dwz has moved a part of that.
const char *debugfile_supplement_name(Elf *described);
// Finds that file. `path` is that of `described`, or NULL if it is the object itself.
Elf *debugfile_find_supplement(Elf *described, const char *path, const struct debug_search *search);
// Finds the .dwp file.
Elf *debugfile_find_package(Elf *described, const struct debug_search *search);
// Returns the symbols that MiniDebugInfo keeps within the file itself, or NULL. *memory must
// outlive them.
Elf *debugfile_unpack_mini(Elf *elf, void **memory);
