// The arguments of a view, which several commands take.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

extern const char *const view_arguments_modifiers[];

// For a descriptor.
#define VIEWING_USAGE "[VIEW[N]] [-v MODIFIERS] [-m METRICS] [TARGETS] [-f FUNCTION] [-I a:b]"
#define VIEWING_TAKES (TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_VIEW)
#define VIEWING VIEWING_WITH("")
#define VIEWING_WITH(more)                                                                         \
	.lists = "mfI" more, .modifiers = view_arguments_modifiers, .keyword = "where",            \
	.most_operands = 1, .complete = view_arguments_complete

// It does not wait. The profile may come with is_brief set.
struct error *view_arguments_parse(const struct invocation *call,
				   const struct experiment *experiment, struct profile *ret);
// An expView's arguments that were not typed here, and so may name no file. The invocation borrows
// the words.
struct error *view_arguments_parse_text(struct shell *shell, const char *arguments,
					struct words *words, struct invocation *ret);
void view_arguments_complete(struct shell *shell, const char *prefix, struct strings *ret);
// After -m, -f or -F.
void view_arguments_complete_value(struct shell *shell, char option, struct strings *ret);
// The modifiers that are a collector's own.
void view_arguments_list_keys(const struct collector *collector, struct strings *ret);
