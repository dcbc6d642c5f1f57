// All that the shell prints: replies, errors, events, programs' output and progress, for people
// or as JSON.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/layout.h"

// Where a command came from.
struct origin {
	const char *file; // NULL at the prompt
	size_t line;
	const char *text; // NULL if it was never typed
	bool stops;	  // an error here ends the shell
};

struct console {
	bool json;
	bool chatter_aside;	     // standard output is for the one table that was asked for
	struct buffer *diverted;     // replies go here, on their way to a file
	const struct origin *nested; // of a command within playBack, whose JSON reply is an event
	FILE *log;
	struct prompt *prompt;		   // while it shows a line, which must make way
	int64_t busy_since;		   // or 0 between commands
	int64_t progress_at;		   // or 0 while none shows
	size_t frame_lines;		   // of a live view, which also makes way
	struct buffer *held;		   // while a pager has the terminal
	struct strings recent_warnings;	   // printed since the last command began
	bool mid_line;			   // a program's output has not ended its line
	const atomic_bool *terminal_taken; // by ssh, for a question
};

struct style console_style(FILE *stream);
// Draws a live view over its last frame.
void console_frame(struct console *console, const struct table *table,
		   const struct strings *warnings);
// A reply as people read it.
void console_text(struct console *console, const struct invocation *call);
void console_reply(struct console *console, const struct invocation *call,
		   const struct strings *warnings);
// Frees the table of a reply that has been printed.
void console_clear_reply(struct invocation *call);
void console_error(struct console *console, const struct origin *origin, const struct error *err,
		   const struct strings *warnings);
// Something that the user must see whatever the mode: on standard error.
void console_note(struct console *console, const char *format, ...) PRINTF(2, 3);
void console_log_command(struct console *console, const char *command);
// Until this is called, people are not shown a warning that they have just seen.
void console_forget_warnings(struct console *console);
void console_end_progress(struct console *console);

// For struct listener and struct loop. The context is the console.
void console_on_event(void *context, const json_t *event, const char *text, bool is_warning);
void console_on_output(void *context, bool is_error, const void *bytes, size_t size);
void console_on_progress(void *context, const char *text);
