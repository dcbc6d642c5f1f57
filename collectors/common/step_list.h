// The program of a hook, while a collector puts it together.
#pragma once

#include <expsh/collector.h>

#include "base/strings.h"

struct step_list {
	struct expsh_step *items;
	size_t count;
	struct strings texts;
};

// Adds a step, given the initializers of its struct expsh_step.
#define STEP(list, ...) array_push((list)->items, (list)->count, { .verb = __VA_ARGS__ })

// Returns a text that lasts as long as the list.
const char *step_list_text(struct step_list *list, const char *format, ...) PRINTF(2, 3);
// Adds a hook with this program, and empties the list. Returns 0 or -1.
int step_list_hook(struct step_list *list, struct expsh_run *run, struct expsh_calls calls);
