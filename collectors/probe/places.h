// The places in the code at which a probe's clauses fire. Each place is one hook, however many
// clauses name it.
#pragma once

#include <expsh/collector.h>

#include "base/probe/program.h"

// The clauses that one kind of event fires at one place, in the program's order.
struct clause_list {
	const struct clause **items;
	size_t count;
};

struct probe_place {
	struct expsh_hook hook; // its texts belong to the program
	struct clause_list on_entry;
	struct clause_list on_return;
	// If the hook has a program: for each step, the aggregation that it fills, or NULL.
	const struct action **actions;
	size_t step_count;
};

struct probe_places {
	struct probe_place *items;
	size_t count;
};

// Appends the places that the program has in the process with this pid.
void probe_places_gather(const struct program *program, int32_t pid, struct probe_places *ret);
void probe_places_clear(struct probe_places *places);
