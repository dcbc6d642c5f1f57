// What a command is: one constant descriptor, from which its parsing, completion, help and
// reference page all come, and a body that gets its arguments already parsed.
#pragma once

#include "cli/experiment/target.h"
#include "cli/shell/words.h"
#include "cli/views/tables/table.h"

struct shell;

enum takes {
	TAKES_EXPERIMENT = 1 << 0,     // -x, or else the focused one, which must exist
	TAKES_ANY_EXPERIMENT = 1 << 1, // the same, but there may be none
	TAKES_ALL = 1 << 2,	       // `all` or -v all: every experiment
	TAKES_TARGETS = 1 << 3,	       // -h -p -n -t --tid -r -j
	TAKES_PROGRAM = 1 << 4,	       // -f is a target's program
	TAKES_PARAMS = 1 << 5,	       // name=value
	TAKES_LIST = 1 << 6,	       // the operands are a list, with commas or without
	TAKES_BACKGROUND = 1 << 7,     // &
	TAKES_TEXT = 1 << 8,	       // no word is an option
	TAKES_VIEW = 1 << 9,	       // -v also takes a collector's own modifiers
	TAKES_ARGUMENTS = 1 << 10,     // no word after the file is an option
	TAKES_GUI = 1 << 11,	       // -gui
	TAKES_SIDES = 1 << 12,	       // several experiments after -x
	TAKES_EXPRESSIONS = 1 << 13,   // the operands are expressions, with commas between them
};

// Options with long names, by the letters that stand for them in descriptors.
#define OPTION_BASELINE "L"
#define OPTION_BY "B"
#define OPTION_NAME "N"
#define OPTION_PORT "P"
#define OPTION_ROWS "R"
#define OPTION_SEARCH "Q"
#define OPTION_SORT "O"
#define OPTION_STEPS "S"

struct operand {
	char *text;
	size_t offset;
};

struct operands {
	struct operand *items;
	size_t count;
};

struct invocation {
	struct shell *shell;
	const struct command *command;
	const struct words *words;
	bool is_stored; // the words come from an experiment or a page's address, and may name no
			// file

	uint32_t experiment_id; // of -x, or 0
	bool all, background, gui;
	struct targets targets;
	struct strings modifiers; // spelled as in the descriptor
	struct operands operands, params, own_modifiers;
	struct operand options[128]; // the values of the descriptor's options, by letter
	struct operands lists[128];  // the same for its lists, and for targets, -v and -x
	struct operand rest;	     // what follows the descriptor's keyword
	char *output_path;
	bool appends;
	const char *file; // in which a new experiment is saved from its start, or NULL

	// Set before the body runs.
	struct experiment *experiment;
	struct experiment **experiments; // just `experiment`, or with `all` every one
	size_t experiment_count;

	// The reply.
	struct table table;
	struct strings messages;
};

struct command {
	const char *name;
	// Orders help and the reference; scripts/make-table reads it. Without one, a command is
	// last.
	unsigned position;
	const char *aliases[3];
	const char *usage, *summary, *details, *example;
	unsigned takes;
	const char *options;	      // the letters of further options that take one value
	const char *lists;	      // the letters of further options that take a list
	const char *const *modifiers; // for -v; ends with NULL
	const char *keyword;	      // after which the rest of the line is one operand
	// After these modifiers, it is as with TAKES_EXPRESSIONS and with TAKES_LIST.
	const char *expression_modifier, *list_modifier;
	size_t most_operands;
	// Adds what an expression could be, given all that is typed since its last blank.
	void (*complete_expression)(struct shell *shell, const char *prefix, struct strings *ret);
	// Adds what an operand could be; or with TAKES_EXPRESSIONS, the value of -f. The caller
	// keeps those that fit the prefix.
	void (*complete)(struct shell *shell, const char *prefix, struct strings *ret);
	// Adds what the value of the option with this letter could be.
	void (*complete_option)(struct shell *shell, char letter, struct strings *ret);
	struct error *(*run)(struct invocation *call);
};

#define ANY_NUMBER SIZE_MAX

// Finds a command in a table that ends with NULL. An older spelling such as listPids implies a
// modifier, which goes to *modifier unless that pointer is NULL.
const struct command *command_find(const struct command *const *commands, const char *name,
				   const char **modifier);
// Adds the names and aliases of all commands in the table.
void command_names(const struct command *const *commands, struct strings *ret);
// Adds the command's options, spelled as they are typed.
void command_options(const struct command *command, struct strings *ret);
// If the word begins with a long option, returns its letter and gives its length. Otherwise 0.
char command_long_option(const char *word, size_t *length);
// The descriptor's spelling of a modifier, or NULL.
const char *command_modifier(const struct command *command, const char *typed);

// Fails if the command has no experiment to work on.
struct error *call_require_experiment(const struct invocation *call);
// The text of the first operand, or NULL.
const char *call_operand(const struct invocation *call);
// The value of -f, or else the first operand, or else NULL.
const char *call_f_or_operand(const struct invocation *call);
// Whether the modifier was given with -v.
bool call_has(const struct invocation *call, const char *modifier);
// A line for people; in JSON, an item of "messages".
void call_say(struct invocation *call, const char *format, ...) PRINTF(2, 3);
void call_warn(struct invocation *call, const char *format, ...) PRINTF(2, 3);
// Call when a command for several experiments has failed in one of them. Warns that those before
// it were changed, and returns the error.
struct error *call_failed_in(struct invocation *call, const struct experiment *failed,
			     struct error *err);
void call_clear(struct invocation *call);

#define cleanup_call __attribute__((cleanup(call_clear)))
