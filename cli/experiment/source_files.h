// Fetches source files: from the user's folders, then from connected hosts, then from this machine.
#pragma once

#include "base/buffer.h"
#include "cli/experiment/experiment.h"

struct sources {
	const struct experiment *experiment;
	struct strings files, texts; // a text is NULL if its file was not found
	bool is_done;
	void (*then)(void *context); // may be NULL, or be called at once
	void *context;

	struct strings hosts, roots; // to try, in pairs
	size_t attempt;
	struct buffer text;
	struct fanout *fanout;
};

// Its host is one more to ask, unless there are enough.
void sources_add_member(struct sources *sources, const struct member *member);
void sources_fetch(struct sources *sources);
void sources_clear(struct sources *sources);
#define cleanup_sources __attribute__((cleanup(sources_clear)))
