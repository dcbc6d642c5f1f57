// Where a probe's clause fires: provider:library:function:name, of which leading parts may be left
// out.
#pragma once

#include <stdint.h>

#include "base/probe/scanner.h"

struct point {
	enum {
		POINT_ENTRY,
		POINT_RETURN,
		POINT_MARKER,
		POINT_TICK
	} kind;
	uint32_t pid;				      // or 0 for all
	char *provider, *library, *function, *marker; // globs, of which an empty one is *
	int64_t period;
};

struct error *point_parse(struct part text, struct point *ret);
void point_clear(struct point *point);
