// Fetches source files: from the user's folders, then from connected hosts, then from this machine.
#pragma once

#include "base/buffer.h"
#include "cli/experiment/experiment.h"

struct sources {
	const struct experiment *experiment;
	struct strings files, texts; // a text is NULL if its file was not found
	bool is_done;
	void (*then)(void *context); // called when all is done, which may be at once; or NULL
	void *context;

	struct strings hosts, roots; // the places to try: a host, and a prefix for the path there
	size_t attempt;		     // the index of the place that is being tried
	struct buffer text;
	struct fanout *fanout;
};

// Adds the member's host to the places to try, unless there are enough.
void sources_add_member(struct sources *sources, const struct member *member);
void sources_fetch(struct sources *sources);
void sources_clear(struct sources *sources);
#define cleanup_sources __attribute__((cleanup(sources_clear)))
