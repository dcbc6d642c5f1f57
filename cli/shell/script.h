// Scripts: commands from a file, a pipe or -e.
#pragma once

#include "cli/shell/shell.h"

enum {
	SCRIPT_MAX_DEPTH = 16
};

// Both return false if the script stopped at an error. The first argument is the script's name.
bool script_run(struct shell *shell, int fd, const struct strings *arguments);
bool script_run_texts(struct shell *shell, const struct strings *texts);
// Runs a script from within a command, and fails if the script does. Uses up the text.
struct error *script_play(struct shell *shell, struct buffer *text,
			  const struct strings *arguments);
