// Declares a probe's clauses as programs of its hooks, so that they run in the process.
//
// A program has only numbers. It adds up an aggregation's values by the keys that are numbers, and
// the collector fills in the others. A hit whose string or stack is wanted is reported singly. If a
// predicate or a variable has text, every hit is reported, and the collector runs the clauses.
#pragma once

#include "collectors/probe/places.h"

// Whether the hooks' programs can run the clauses.
bool probe_steps_suffice(const struct program *program);
// Declares the program of the place's hook, which must be the one that was asked for last. Fills in
// place->actions.
int probe_steps_declare(struct expsh_run *run, const struct program *program,
			struct probe_place *place);
