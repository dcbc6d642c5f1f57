// Writes the commands that succeed to a file, as a script that has the same effect.
//
// At the prompt, expGo does not wait and the user does. So their waits are written down too.
#pragma once

#include "cli/shell/command.h"
#include "cli/shell/words.h"

struct recorder {
	FILE *file;
	int64_t ended_at; // when the last command ended, if the application ran on after it; or 0
};

// Call before each command. Writes a `wait` for the time that the application has run meanwhile.
void recorder_note_wait(struct shell *shell);
// Call after each command that has succeeded.
void recorder_note_command(struct shell *shell, const char *line, const struct words *words,
			   const struct invocation *call);
