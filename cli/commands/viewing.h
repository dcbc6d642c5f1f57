// The arguments of a view, which several commands take.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/profile.h"

extern const char *const viewing_modifiers[];

// For a descriptor.
#define VIEWING_USAGE "[VIEW[N]] [-v MODIFIERS] [-m METRICS] [TARGETS] [-f FUNCTION] [-I a:b]"
#define VIEWING_TAKES (TAKES_EXPERIMENT | TAKES_TARGETS | TAKES_VIEW)
#define VIEWING VIEWING_WITH("")
#define VIEWING_WITH(more)                                                                         \
	.lists = "mfI" more, .modifiers = viewing_modifiers, .keyword = "where",                   \
	.most_operands = 1, .complete = viewing_complete

// It does not wait. The profile may come with is_brief set.
struct error *viewing_parse(const struct invocation *call, const struct experiment *experiment,
			    struct profile *ret);
// An expView's arguments that were not typed here, and so may name no file. The invocation borrows
// the words.
struct error *viewing_parse_text(struct shell *shell, const char *arguments, struct words *words,
				 struct invocation *ret);
void viewing_complete(struct shell *shell, const char *prefix, struct strings *ret);
// After -m, -f or -F.
void viewing_complete_value(struct shell *shell, char option, struct strings *ret);
// The modifiers that are a collector's own.
void viewing_list_keys(const struct collector *collector, struct strings *ret);
