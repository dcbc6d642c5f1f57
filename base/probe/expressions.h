// The variables and expressions within a probe's program. Only the program's parser uses this.
#pragma once

#include "base/probe/program.h"

// Gives the program its variables: the built-in ones, and each self->NAME and this->NAME in its
// text. This comes before the parsing, since a clause may read a variable that a later clause sets.
struct error *expressions_declare_variables(struct program *program, struct part text);
// Returns the variable's index. For an unknown name, that of the first entry without a name.
size_t expressions_find_variable(const struct program *program, struct part name);

// Both also note in the clause what the expression needs at a hit: the caller, or strings.
struct error *expressions_parse(const struct program *program, struct clause *clause,
				struct part text, struct expr **ret);
struct error *expressions_parse_predicate(const struct program *program, struct clause *clause,
					  struct part text);
struct error *expressions_parse_constant(struct part text, int64_t *ret);
