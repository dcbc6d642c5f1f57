// Where a thread has its thread-local variables.
#pragma once

#include "hostd/inspect/term.h"

// Returns the address of the thread's block of the module's thread-local variables.
struct term thread_local_block(struct inspector *inspector, const struct module *module);
