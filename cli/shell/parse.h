// From words to an invocation, by the command's descriptor. Nothing is looked up or changed here.
#pragma once

#include "cli/shell/command.h"
#include "cli/shell/words.h"

// There must be at least one word. An error carries its column.
struct error *parse_command(const struct command *const *commands, const struct words *words,
			    struct invocation *ret);
// Adds one item of the option with this letter.
struct error *parse_target_item(struct target *target, char letter, const char *item);
