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
		struct run {
			size_t ranks; // of the whole experiment; 0 unless the sides are experiments
			bool has_ended; // all of those were seen to end
			double elapsed; // in seconds; compare_make sets it for scaling runs
		} run;
	} * sides; // the first is the baseline
	size_t count;
	// Keys of rows in which the sides differ anyway, and which matching ignores, as in " pid
	// tid ".
	const char *ignored_keys;
	bool is_for_page;
};

// Adds a side with this label. The caller fills in its profile.
struct side *compare_add_side(struct comparison *comparison, const char *format, ...) PRINTF(2, 3);
// It blocks, and may run in any thread. The warnings are left in the first profile.
struct error *compare_make(struct comparison *comparison, struct table *ret);
// Returns the key of a side's figure in a row, such as value_1 for the baseline.
char *compare_key(const char *name, size_t side);
// Sets a side's figure in a row, and takes the value. NULL stands for null.
void compare_set(json_t *row, const char *name, size_t side, json_t *value);
// Deletes the host from the names by which a row is matched, if they have a rank: a rank is the
// same wherever it runs.
void compare_prefer_rank(json_t *names);
void compare_clear(struct comparison *comparison);
#define cleanup_comparison __attribute__((cleanup(compare_clear)))
