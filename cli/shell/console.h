// All that the shell prints: replies, errors, events, programs' output and progress, for people
// or as JSON.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/tables/layout.h"

// Where a command came from.
struct origin {
	const char *file; // NULL at the prompt
	size_t line;
	const char *text; // NULL if it was never typed
	bool stops;	  // an error here ends the shell
};

struct console {
	bool json;
	bool chatter_aside; // messages and events go to standard error, and only tables to output
	struct buffer *diverted;     // collects the replies of a command with > FILE
	const struct origin *nested; // of a command within playBack, whose JSON reply is an event
	FILE *log;
	struct prompt *prompt; // set while a line is being typed, which printing hides and redraws
	int64_t busy_since;    // when the command began, or 0 between commands
	int64_t progress_at;   // when the progress line was drawn, or 0 while none shows
	size_t frame_lines;    // the height of the live view on the screen, which printing erases
	struct buffer *held;   // collects what is printed while a pager has the terminal
	struct strings recent_warnings;	   // printed since the last command began
	bool mid_line;			   // a program's output has not ended its line
	const atomic_bool *terminal_taken; // ssh is asking a question on the terminal
};

struct style console_style(FILE *stream);
// Draws a live view over its last frame.
void console_frame(struct console *console, const struct table *table,
		   const struct strings *warnings);
// Prints a reply as text, even in JSON mode.
void console_text(struct console *console, const struct invocation *call);
void console_reply(struct console *console, const struct invocation *call,
		   const struct strings *warnings);
// Frees the table of a reply that has been printed.
void console_clear_reply(struct invocation *call);
void console_error(struct console *console, const struct origin *origin, const struct error *err,
		   const struct strings *warnings);
// Prints a line on standard error, even in JSON mode.
void console_note(struct console *console, const char *format, ...) PRINTF(2, 3);
void console_log_command(struct console *console, const char *command);
// Until this is called, people are not shown a warning that they have just seen.
void console_forget_warnings(struct console *console);
void console_end_progress(struct console *console);

// For struct listener and struct loop. The context is the console.
void console_on_event(void *context, const json_t *event, const char *text, bool is_warning);
void console_on_output(void *context, bool is_error, const void *bytes, size_t size);
void console_on_progress(void *context, const char *text);
