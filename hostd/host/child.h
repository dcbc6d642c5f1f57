// A user's command, run by sh, that nobody waits for.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
	CHILD_MOST_OUTPUT = 8 << 20
};

struct child {
	pid_t pid; // 0 when there is none
	int pipes[2];
	struct buffer said[2]; // its output, and its errors
};

struct error *child_start(struct child *child, const char *command);
// Takes in what it has said. Gives whether it has ended, or has said too much.
bool child_poll(struct child *child);
// Ends it, and all that it has started. The status is as from wait(2). What it said stays.
int child_end(struct child *child);
void child_clear(struct child *child);
