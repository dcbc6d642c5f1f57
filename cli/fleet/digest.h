// Shortens a burst of similar events for people: the first few are shown, and the rest summed up in
// one line.
#pragma once

#include "base/strings.h"

struct digest {
	struct burst *bursts;
};

// Counts an event, and says whether to show its text now. An event with no host is always shown.
bool digest_admits(struct digest *digest, const char *host, const char *text, bool is_warning);
// Calls `tell` with a summary of each burst that has ended; with `all`, of every burst.
void digest_flush(struct digest *digest, bool all,
		  void (*tell)(void *context, const char *text, bool is_warning), void *context);
