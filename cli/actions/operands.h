// Reads kinds of operand that several commands take.
#pragma once

#include "cli/shell/shell.h"

// Reads a file, given as the operand or with -f, and the host of -h, which is NULL for this
// machine.
struct error *file_and_host(const struct invocation *call, const char *operand, char **path,
			    const char **host);
// Reads a number, a range or *. A # may come first, as in the messages that give the numbers.
struct error *parse_numbers(const char *text, struct idset *ret);
// Reads the operands as numbers or ranges, of which each must match an existing number. The noun,
// such as "probe", is for messages.
struct error *choose_numbers(const struct invocation *call, const char *noun,
			     const struct idset *existing, struct idset *ret);
