// Keeps a burst of like events short for people: the first few are told, and the rest in one line.
#pragma once

#include "base/strings.h"

struct digest {
	struct burst *bursts;
};

// Whether the text is to be told now. The host may be NULL.
bool digest_admits(struct digest *digest, const char *host, const char *text, bool is_warning);
// Tells of the bursts that are over, or of all.
void digest_flush(struct digest *digest, bool all,
		  void (*tell)(void *context, const char *text, bool is_warning), void *context);
