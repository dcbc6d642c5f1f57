// Compiles the steps that a collector has declared for its hooks.
#pragma once

#include "hostd/sources/jumps/compiler.h"

enum {
	MOST_STEP_VARIABLES = 80
};

// The variables of all of a collector's programs.
struct step_variables {
	struct expr_variable names[MOST_STEP_VARIABLES + 1];
	struct binding bindings[MOST_STEP_VARIABLES];
	size_t count;
	bool uses_thread; // a program needs its thread's number
};

struct error *steps_declare_variables(const struct segment_user *user, const Wire__Wants *wants,
				      struct step_variables *ret);
void step_variables_clear(struct step_variables *variables);
// Adds the hook's clauses for entries, or those for returns. A hook without steps reports each hit.
struct error *steps_compile(struct compiler *compiler, struct segment_user *user,
			    struct step_variables *variables, const Wire__Hook *hook,
			    bool at_return);
bool steps_is_at_return(const Wire__Hook *hook, size_t index);
