// A file's statically defined markers, as sys/sdt.h leaves them in its notes.
#pragma once

#include "hostd/symbols/image.h"

struct marker {
	uint64_t address, semaphore; // as the file's symbols have them; the second may be 0
	const char *provider, *name, *arguments;
};

// The texts are the file's own. The caller frees the array.
size_t markers_read(Elf *elf, struct marker **ret);
