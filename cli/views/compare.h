// Views side by side, with their rows matched by name.
#pragma once

#include "cli/views/profile.h"

enum {
	COMPARE_MOST_SIDES = 64
};

struct comparison {
	struct side {
		char *label;
		struct profile profile;
	} * sides; // the first is the baseline
	size_t count;
	// Keys of rows in which the sides differ anyway, and which matching ignores, as in " pid
	// tid ".
	const char *ignored_keys;
};

// Adds a side with this label. The caller fills in its profile.
struct side *compare_add_side(struct comparison *comparison, const char *format, ...) PRINTF(2, 3);
// It blocks, and may run in any thread. The warnings are left in the first profile.
struct error *compare_make(struct comparison *comparison, struct table *ret);
void compare_clear(struct comparison *comparison);
#define cleanup_comparison __attribute__((cleanup(compare_clear)))
