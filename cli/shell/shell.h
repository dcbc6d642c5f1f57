// The shell: its state, the running of one command, and its end.
#pragma once

#include "cli/experiment/workspace.h"
#include "cli/shell/console.h"
#include "cli/shell/recorder.h"
#include "cli/shell/words.h"

struct shell {
	const struct command *const *commands; // in help's order, ending with NULL
	struct loop loop;
	struct fleet fleet;
	struct workspace workspace;
	struct console console;
	struct prompt *prompt; // NULL unless commands are read from a terminal
	struct strings history;
	struct recorder recorder;
	// The shell only holds these two for the commands. main closes them.
	struct gui *gui;
	struct ticker *tickers;
	unsigned depth;		      // how many playBack commands are under way
	struct error *nested_failure; // the error that has stopped a played-back script
	uint32_t focus;		      // an experiment's id, or 0
	bool keep_going;
	size_t failures; // how many commands have failed
	bool exiting;
};

// Set the commands, the fleet's settings and the console's mode first.
void shell_init(struct shell *shell);

enum ending {
	END_NORMALLY, // launched programs are ended, and unsaved data is discarded
	END_ABRUPTLY, // all runs on, and all is kept
};

void shell_end_experiments(struct shell *shell, enum ending ending);
// Call last, after all else that uses the event loop has been closed.
void shell_close(struct shell *shell);

struct experiment *shell_focused(const struct shell *shell);
// Runs a line and prints its reply. Returns false if it failed. With arguments, $ expands.
bool shell_run_line(struct shell *shell, const struct origin *origin,
		    const struct strings *arguments);
// Runs a command, and leaves its reply in the invocation. `literal` is a last word that is never
// an option. It and `options` may be NULL.
struct error *shell_call(struct shell *shell, const char *name, const struct strings *options,
			 const char *literal, struct invocation *call);
// Prints an error with the warnings so far, and frees it. Returns false if there was an error.
bool shell_report(struct shell *shell, const struct origin *origin, struct error *err);
// Whether a person is typing the commands, who does not want to be kept waiting.
bool shell_is_interactive(const struct shell *shell);
// Refuses an experiment's file as a place for output.
struct error *shell_check_output(const struct shell *shell, const char *path);
// Opens a file for appending, if shell_check_output allows it.
struct error *shell_open_output(const struct shell *shell, const char *typed, FILE **ret);
// Asks at a terminal. Anywhere else the answer is yes.
bool shell_confirm(struct shell *shell, const char *question);
// Lets an experiment's processes go, or ends them.
struct error *shell_release(struct experiment *experiment, bool kill_attached, bool kill_launched);
// Releases or ends the experiment's processes, closes it, and moves the focus if it had that.
struct error *shell_close_experiment(struct shell *shell, struct experiment *experiment, bool kill);
