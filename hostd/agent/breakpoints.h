// The agent's part in the user's breakpoints: it finds their addresses, translates their
// conditions, and names what they have hit.
#pragma once

#include "hostd/agent/agent.h"
#include "hostd/inspect/watched.h"

// Adds the breakpoints to the plan. Returns whether loading or unloading a library could change
// their addresses.
bool breakpoints_plan(struct process *process, Wire__Plan *plan);
// Takes over a watchpoint, which a later request of the shell is to set.
void breakpoints_keep_watchpoint(struct process *process, struct watchpoint *watchpoint);
// Call when the process has a new image, or is about to be freed.
void breakpoints_drop_watchpoints(struct process *process);
void breakpoints_on_hit(struct agent *agent, const Wire__Message *message);
