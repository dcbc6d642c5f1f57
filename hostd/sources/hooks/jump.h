// Hooks by jumps in the process. A function that can have none gets the tracer's breakpoints, whose
// hits run the same program.
#pragma once

#include "hostd/sources/hooks/hooks.h"

// Says why jumps cannot be used, and then leaves things as they were.
struct error *jump_open(struct hooks *hooks);
// Adds the hook's points to the plan, and a breakpoint for the sites that can have none.
void jump_plan(struct hooks *hooks, struct hook *hook, const struct error *refusal,
	       struct source_plan *plan);
// Whether the site at this address has jumps.
bool jump_is_used_at(const struct hook *hook, uint64_t address);
void jump_describe(const struct hooks *hooks, const struct hook *hook, Wire__HookStates *ret);
// Takes the last results.
void jump_close(struct hooks *hooks);
