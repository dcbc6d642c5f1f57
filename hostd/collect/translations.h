// The keys that the agent translates for a collector: addresses, and the tids of threads.
#pragma once

#include "hostd/process/process.h"

struct translations {
	struct named_address *names;
};

// Returns the text to record for a text key. It is valid until the next call.
const char *translations_of_text(struct translations *translations, const struct process *process,
				 const Wire__Field *field, const char *text);
int64_t translations_of_number(const struct process *process, const Wire__Field *field,
			       int64_t value);
void translations_clear(struct translations *translations);
