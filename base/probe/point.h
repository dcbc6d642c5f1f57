// Where a probe's clause fires: provider:library:function:name, of which leading parts may be left
// out.
#pragma once

#include <stdint.h>

#include "base/probe/scanner.h"

enum point_kind {
	POINT_ENTRY,
	POINT_RETURN,
	POINT_MARKER, // a static probe of sys/sdt.h
	POINT_TICK,   // a timer, which the shell runs
};

struct point {
	enum point_kind kind;
	uint32_t pid; // the one process in which it fires, or 0 for all
	// Globs, of which an empty one matches anything. A tick has none.
	char *provider;
	char *library;
	char *function;
	char *marker;
	int64_t period; // of a tick, in nanoseconds
};

// *ret must be zeroed beforehand, and cleared afterwards even if this fails.
struct error *point_parse(struct part text, struct point *ret);
void point_clear(struct point *point);
