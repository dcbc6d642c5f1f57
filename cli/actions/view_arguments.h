// The arguments of a view, which several commands take.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

// The modifiers that all views share. Shapes and a collector's keys add their own.
extern const char *const view_arguments_modifiers[];

// For the descriptor of a command that takes a view's arguments.
#define VIEW_USAGE "[VIEW[N]] [-v MODIFIERS] [-m METRICS] [TARGETS] [-f FUNCTION] [-I a:b]"
#define VIEW_TAKES (TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_VIEW)
#define VIEW_ARGUMENTS VIEW_ARGUMENTS_WITH("")
#define VIEW_ARGUMENTS_WITH(more)                                                                  \
	.lists = "mfI" more, .modifiers = view_arguments_modifiers, .keyword = "where",            \
	.most_operands = 1, .complete = view_arguments_complete

// Fills in the profile from the arguments, without waiting for anything. The caller may have set
// is_brief, is_for_people and is_for_page in the profile's display.
struct error *view_arguments_parse(const struct invocation *call,
				   const struct experiment *experiment, struct profile *ret);
// Parses an expView's arguments that come from the page or from a saved view. They may name no
// file, since the user did not type them here. The invocation borrows the words.
struct error *view_arguments_parse_text(struct shell *shell, const char *arguments,
					struct words *words, struct invocation *ret);
// The same for another command that takes a view, such as expCompare.
struct error *view_arguments_parse_text_of(struct shell *shell, const char *command,
					   const char *arguments, struct words *words,
					   struct invocation *ret);
void view_arguments_complete(struct shell *shell, const char *prefix, struct strings *ret);
// Completes the value after -v, -m, -f or -F.
void view_arguments_complete_value(struct shell *shell, char option, struct strings *ret);
