// Runs a probe's clauses for one hit, and emits what they aggregate.
#pragma once

#include "collectors/probe/places.h"

// One thread's values of self->NAME and this->NAME.
struct locals {
	int64_t numbers[PROBE_MOST_LOCALS];
	char *texts[PROBE_MOST_LOCALS];
};

struct firing {
	struct expsh_run *run;
	const struct expsh_event *event;
	bool is_return;
	const struct program *program;
	char *const *kinds; // of the program's aggregations, as text
	struct locals *locals;
	// The first record of the firing carries these, and sets them to 0.
	int64_t hits;
	int64_t cost;
	const char *fault; // what has cut the present clause short, as the reason of a loss
};

// Emits at least one record, unless the hits and the cost are both 0.
void firing_run(struct firing *firing, const struct clause_list *clauses);
// The same for an event from a hook's program. `action` is that of the event's step, or NULL.
void firing_take_result(struct firing *firing, const struct action *action);
void locals_clear(struct locals *locals);
