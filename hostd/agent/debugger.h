// Runs gdb at a pseudo-terminal, and passes on what is typed there and what it shows.
#pragma once

#include "hostd/agent/agent.h"

void debugger_start(struct agent *agent, const Wire__Message *request);
void debugger_on_input(struct agent *agent, const Wire__Terminal *input);
// Returns the descriptor to wait for input on, or -1.
int debugger_fd(const struct agent *agent);
// Passes on what gdb has shown, and answers the request once gdb has ended.
void debugger_work(struct agent *agent);
// Hangs up on gdb, which then lets its process go and ends.
void debugger_close(struct agent *agent);
