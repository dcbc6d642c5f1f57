// A user's own SQL, which can only read.
#pragma once

#include <stdatomic.h>

#include "db/store.h"

enum {
	ADHOC_MOST_ROWS = 1000000,
	ADHOC_MOST_BYTES = 256 << 20,
};

struct adhoc {
	const char *text;
	const atomic_bool *cancelled;
	// First with the columns' names as texts, then with each row. A blob comes in hexadecimal.
	void (*take)(void *context, const struct value *values, size_t count);
	// Forgets all that was taken.
	void (*start_over)(void *context);
	void *context;
};

struct error *adhoc_run(struct store *store, const struct adhoc *adhoc);
