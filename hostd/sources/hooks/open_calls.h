// For EXPSH_WHILE_OPEN: passes on the time of calls that have not returned yet.
#pragma once

#include "hostd/sources/hooks/hooks.h"

// Checks the hook's EXPSH_WHILE_OPEN, and finds its variables.
struct error *open_calls_prepare(struct hooks *hooks, struct hook *hook);
// Emits the time that threads have spent in open calls since the last time, and samples the others.
void open_calls_poll(struct hooks *hooks);
// Call when the thread is no longer covered: its calls will not be seen to return.
void open_calls_close_thread(struct hooks *hooks, struct thread *thread);
