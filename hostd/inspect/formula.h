// Translates an expression with the program's names into a formula, as protocol/formula.h has them.
#pragma once

#include "hostd/inspect/evaluate.h"

// Call after frames_at_place, or after frames_of_thread for variables of that thread's frames. The
// formula of a condition gives 0 or 1. That of any other expression gives its whole part.
struct error *formula_translate(struct inspector *inspector, const char *text,
				const struct expr_variable *variables, bool is_condition,
				char **ret);
