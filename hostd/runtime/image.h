// The runtime's image, which is copied into the application.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "hostd/arch/runtime.h"

// The image lies at the start of each arena, which hostd/code/arena.h describes.
#define ARENA_MAGIC UINT64_C(0x6e72616873707865) // "expsharn"

enum {
	ARENA_BYTES = 1 << 20, // an arena's address is a multiple of this
	// The first arena's last page is the control page. Other arenas leave that page unmapped.
	ARENA_CODE_BYTES = ARENA_BYTES - ARCH_LARGEST_PAGE,
};

extern const uint8_t runtime_image[], runtime_image_end[];

static inline size_t runtime_image_size(void)
{
	return runtime_image_end - runtime_image;
}

static inline const struct runtime_header *runtime_image_header(void)
{
	return (const struct runtime_header *)runtime_image;
}

// Returns a hash of the image. Agents share an arena or a segment only if theirs are the same.
static inline uint64_t runtime_image_version(void)
{
	static uint64_t hash;
	if (hash)
		return hash;
	hash = 0xcbf29ce484222325;
	for (size_t i = 0; i < runtime_image_size(); i++)
		hash = (hash ^ runtime_image[i]) * 0x100000001b3;
	return hash;
}
