// Compiles the steps that a collector has declared for its hooks.
#pragma once

#include "hostd/sources/hooks/step_variables.h"

// Where a program is to run.
struct step_place {
	bool is_return;
	// Has the frame there, in which the names of the program's variables are looked up. If it
	// is NULL, an expression that has such names stands for 0.
	struct inspector *inspector;
	bool has_names; // compiling sets this
};

// Adds the hook's clauses for entries, or those for returns. A hook without steps reports each hit.
struct error *steps_compile(struct compiler *compiler, struct segment_user *user,
			    struct step_variables *variables, const Wire__Hook *hook,
			    struct step_place *place);
bool steps_is_at_return(const Wire__Hook *hook, size_t index);
// Returns the hook's first step with this verb, or NULL.
const Wire__Step *steps_find(const Wire__Hook *hook, enum expsh_verb verb);
// Whether a step needs the time that calls take.
bool steps_use_duration(const Wire__Hook *hook);
