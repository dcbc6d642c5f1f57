// What agents report unasked, and what the loss of one means for the experiments.
#pragma once

#include "cli/fleet/host.h"

// Takes the message.
void reports_handle(struct host *host, Wire__Message *message);
void reports_host_lost(struct host *host);
// "exited with status 3", "was killed by SIGSEGV", or "has ended".
char *reports_describe_status(int status);
// Adds "status" or "signal" to an object, where it is known.
void reports_add_status(json_t *object, int status);
