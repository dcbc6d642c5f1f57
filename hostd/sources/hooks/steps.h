// Compiles the steps that a collector has declared for its hooks.
#pragma once

#include "hostd/sources/hooks/step_variables.h"

// Adds the hook's clauses for entries, or those for returns. A hook without steps reports each hit.
struct error *steps_compile(struct compiler *compiler, struct segment_user *user,
			    struct step_variables *variables, const Wire__Hook *hook,
			    bool at_return);
bool steps_is_at_return(const Wire__Hook *hook, size_t index);
// Returns the hook's first step with this verb, or NULL.
const Wire__Step *steps_find(const Wire__Hook *hook, enum expsh_verb verb);
// Whether a step needs the time that calls take.
bool steps_use_duration(const Wire__Hook *hook);
