// Waits for the application to stop or end, for expGo, wait and the one-shot form.
#pragma once

#include "cli/shell/shell.h"

// Waits until one of the invocation's experiments stops, or all have ended, and replies why.
struct error *await_stop(struct invocation *call, int64_t deadline);
