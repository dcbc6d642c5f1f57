// A file's statically defined markers, as sys/sdt.h leaves them in its notes.
#pragma once

#include "hostd/symbols/image.h"

struct marker {
	// Both addresses are on the scale of the file's symbols.
	uint64_t address;
	uint64_t semaphore; // or 0
	const char *provider, *name, *arguments;
};

// Returns their number. The strings point into the file. The caller frees the array.
size_t markers_read(Elf *elf, struct marker **ret);
