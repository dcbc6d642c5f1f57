// Connects this terminal to the one at which an agent runs gdb.
#pragma once

#include "cli/shell/shell.h"

// Completes the request with this terminal's type and size, and returns when gdb has ended.
struct error *remote_terminal_run(struct shell *shell, struct host *host, Wire__Debugger *request);
