// The shell: its state, the running of one command, and its end.
#pragma once

#include "cli/gui/gui.h"
#include "cli/shell/console.h"
#include "cli/shell/recorder.h"
#include "cli/shell/words.h"

struct shell {
	struct loop loop;
	struct fleet fleet;
	struct console console;
	struct prompt *prompt; // at a terminal
	struct strings history;
	struct recorder recorder;
	struct gui gui;
	struct ticker *tickers;
	unsigned depth;		      // of playBack
	struct error *nested_failure; // that has stopped its script
	uint32_t focus;		      // an experiment's id, or 0
	bool keep_going;
	size_t failures; // of commands
	bool exiting;
};

// The fleet's settings and the console's mode must have been set.
void shell_init(struct shell *shell);

enum ending {
	END_NORMALLY, // launched programs are ended, and unsaved data is discarded
	END_ABRUPTLY, // all runs on, and all is kept
};

void shell_end(struct shell *shell, enum ending ending);

struct experiment *shell_focused(const struct shell *shell);
// Runs a line and prints its reply. False if it failed. With arguments, $ expands.
bool shell_run_line(struct shell *shell, const struct origin *origin,
		    const struct strings *arguments);
// Runs a command, and leaves its reply in the invocation. Its last word is taken as it is. That and
// the options may be NULL.
struct error *shell_call(struct shell *shell, const char *name, const struct strings *options,
			 const char *literal, struct invocation *call);
// Prints an error with the warnings so far, and frees it. False if there was one.
bool shell_report(struct shell *shell, const struct origin *origin, struct error *err);
// Whether a person is typing the commands, who does not want to be kept waiting.
bool shell_is_interactive(const struct shell *shell);
// Refuses an experiment's file as a place for output.
struct error *shell_check_output(const struct shell *shell, const char *path);
// For appending, after that check.
struct error *shell_open_output(const struct shell *shell, const char *typed, FILE **ret);
// Asks at a terminal. Anywhere else the answer is yes.
bool shell_confirm(struct shell *shell, const char *question);
// Lets an experiment's processes go, or ends them.
struct error *shell_release(struct experiment *experiment, bool kill_attached, bool kill_launched);
// The same, and closes it.
struct error *shell_close_experiment(struct shell *shell, struct experiment *experiment, bool kill);
