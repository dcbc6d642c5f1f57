// From words to an invocation, by the command's descriptor. Nothing is looked up or changed here.
#pragma once

#include "cli/shell/command.h"
#include "cli/shell/words.h"

// There must be at least one word. An error carries its column.
struct error *parse_command(const struct words *words, struct invocation *ret);
// For struct syntax.
const char *parse_rest_keyword(const char *command);
