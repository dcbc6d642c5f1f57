// Draws a call tree as lines of text. The tree is indented only where it branches, so that deep
// stacks stay narrow: a function straight under another is the only one shown that the other calls.
#pragma once

#include <sys/types.h>

#include "db/query/tree.h"

struct outline_line {
	const struct node *node;
	const char *prefix;
	const char *indent; // the prefix of any further lines about the node
	bool begins_branch;
	ssize_t parent; // the number of the caller's line, or -1
};

struct outline {
	bool (*is_shown)(void *context, const struct node *node);
	void (*add)(void *context, const struct outline_line *line);
	void *context;
	size_t count; // of lines so far
};

// Calls `add` for each shown node below the root, in the order of the lines.
void outline_walk(struct outline *outline, const struct node *root);
