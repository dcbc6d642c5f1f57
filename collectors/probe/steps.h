// Declares a probe's clauses as programs of its hooks, so that they run in the process.
//
// A program has only numbers. It adds up an aggregation's values by the keys that are numbers, and
// the collector fills in the others. A hit whose string or stack is wanted is reported singly. If a
// predicate or a variable has text, every hit is reported, and the collector runs the clauses.
#pragma once

#include "collectors/probe/places.h"

// Whether the hooks' programs can run the clauses.
bool probe_steps_suffice(const struct program *program);
// Whether the program has names or fractions, which only the agent can evaluate.
bool probe_steps_are_needed(const struct program *program);
// Returns the bits of expsh_hook.strings for the clause's keys that are like
// copyinstr(request->url).
unsigned probe_steps_key_strings(const struct program *program, const struct clause *clause);
// Declares the program of the place's hook, which must be the one that was asked for last. Fills in
// place->actions.
int probe_steps_declare(struct expsh_run *run, const struct program *program,
			struct probe_place *place);
