// What agents report unasked, and what the loss of a host means for the experiments.
#pragma once

#include "cli/experiment/workspace.h"

// Acts on a message from the host's agent, and frees the message.
void reports_handle(struct workspace *workspace, struct host *host, Wire__Message *message);
void reports_host_lost(struct workspace *workspace, struct host *host);
// "exited with status 3", "was killed by SIGSEGV", or "has ended".
char *reports_describe_status(int status);
// Adds "status" or "signal" to an object, where it is known.
void reports_add_status(json_t *object, int status);
