// A tree as lines of text. It is indented only where it branches, so that deep stacks stay narrow:
// a line straight under another is what that calls.
#pragma once

#include <sys/types.h>

#include "db/query/tree.h"

struct outline_line {
	const struct node *node;
	const char *prefix;
	bool begins_branch;
	ssize_t parent; // the number of its line, or -1
};

struct outline {
	bool (*is_shown)(void *context, const struct node *node);
	void (*add)(void *context, const struct outline_line *line);
	void *context;
	size_t count; // of lines so far
};

// The nodes under a root.
void outline_walk(struct outline *outline, const struct node *root);
