// !command: runs a command of this machine, while the hosts are still served.
#pragma once

#include "cli/shell/shell.h"

// A script's arguments are the command's $1 and so on.
struct error *local_run(struct shell *shell, const char *command, const struct strings *arguments);
// Shows text through $PAGER, or less. Returns false if the pager failed.
bool local_page(struct shell *shell, const struct buffer *text);
