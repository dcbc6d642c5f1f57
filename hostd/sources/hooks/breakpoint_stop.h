// Hooks by the tracer's breakpoints: the thread stops at each hit, and the tracer reports it. Only
// this mechanism has returns, memory and stacks, and only this one works without perf events.
#pragma once

#include "hostd/sources/hooks/hooks.h"

extern const struct hook_mechanism breakpoint_stop_mechanism;

// Adds the hook's sites to the tracer's plan. `refusal` is what went wrong in locating them, or
// NULL.
void breakpoint_stop_plan(const struct hooks *hooks, const struct hook *hook,
			  const Wire__Breakpoint *sites, const struct error *refusal,
			  Wire__Plan *plan);
// Both ignore what concerns the breakpoints of the user or of other collectors.
void breakpoint_stop_on_event(struct hooks *hooks, const Wire__Event *event);
void breakpoint_stop_on_placement(struct hooks *hooks, const Wire__Placement *placement);
// Reports the calls that have not returned by the end of collection.
void breakpoint_stop_close(struct hooks *hooks);
