// Debug sections that are compressed with zstd, which libelf before 0.189 cannot read.
#pragma once

#include <gelf.h>

#include "base/error.h"

struct unpacked_sections {
	void **items;
	size_t count;
};

// Puts each such section's plain bytes in the place of its own, in libelf's view of the file.
// `ret` gets the memory, which must outlast all reading of those sections.
struct error *zstd_sections_unpack(Elf *elf, struct unpacked_sections *ret);
void unpacked_sections_clear(struct unpacked_sections *sections);
