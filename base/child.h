// Runs a user's command with sh, and gathers its output without blocking on it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum {
	CHILD_MOST_OUTPUT = 8 << 20 // on each of its two streams
};

struct child {
	pid_t pid; // 0 when no command runs
	int output_pipe, error_pipe;
	struct buffer output, errors;
};

struct error *child_start(struct child *child, const char *command);
// Reads what the command has printed. Returns whether it has ended or is over the limit.
bool child_poll(struct child *child);
bool child_is_over_limit(const struct child *child);
// Kills the command and all that it has started, and returns a status as from wait(2). The output
// stays until child_clear.
int child_end(struct child *child);
// Waits for the command until the deadline, and then does as child_end.
int child_finish(struct child *child, int64_t deadline);
void child_clear(struct child *child);
