// Hooks inside the process, as the sources and the agent see them: whether a process can have them,
// its segment, and its part of the tracer's plan. docs/hooks.md describes the mechanism.
#pragma once

#include "hostd/code/points.h"
#include "hostd/sources/jumps/shared.h"

#define MECHANISM_JUMPS "jumps in the process"

// Gives the process's segment, or says why the process can have no jumps.
struct error *jumps_open(struct process *process, struct shared **ret);
// Returns why the tracer could put no jump at the address, or NULL if it has not failed there.
const char *jumps_failure_at(const struct process *process, uint64_t address);
// Adds a point to the plan, and takes over the site.
void jumps_add_point(struct source_plan *plan, Wire__Site *site, uint32_t action);
// Gives a site that the tracer is to stop at its detour, or the reason for having none.
void jumps_offer_detour(struct process *process, Wire__Site *site);

// For the agent:
// Call before the sources add to a plan. Notes what has made jumps unsafe since the last one.
void jumps_begin_plan(struct process *process);
// Call after they have. It takes the plan's points, and those sites of the dynamic loader that
// become points.
void jumps_finish_plan(struct process *process, struct source_plan *plan, struct sites *loaders);
// Call in place of those two for a plan without hooks and breakpoints.
void jumps_plan_nothing(struct process *process);
// Takes in the tracer's report. Returns whether a new plan is needed.
bool jumps_on_placed(struct process *process, const Wire__Placed *placed);
void jumps_on_exec(struct process *process);
// If the process has lost its jumps unseen, returns what may be missing. It then needs a new plan.
const char *jumps_review(struct process *process);
// Answers the doorbells of all processes. Returns when it wants to be called again, or NEVER.
int64_t jumps_work(struct facilities *facilities);
// Call after the process's sources have been closed.
void jumps_release(struct process *process);
