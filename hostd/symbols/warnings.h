// What the user is to be told about files that cannot be read. Any thread may add to it.
#pragma once

#include <pthread.h>

#include "base/strings.h"

struct warnings {
	pthread_mutex_t lock;
	struct strings texts;
	size_t told; // how many of the texts have been taken
};

// A text that has been added before is passed over.
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF(2, 3);
// Adds to `ret` the texts that have not been taken yet.
void warnings_take(struct warnings *warnings, struct strings *ret);
