// One experiment's use of jumps in one process. Nothing outside this folder includes this.
#pragma once

#include "hostd/sources/jumps/jumps.h"

struct point_failure {
	uint64_t address;
	char *reason;
	UT_hash_handle hh;
};

// A breakpoint's condition, compiled.
struct compiled_condition {
	uint32_t breakpoint;
	struct segment_user user;
	bool has_user; // the segment has had room for it
	uint32_t counter;
	// One for each formula that the condition has at some site.
	struct formula_action {
		char *formula;
		uint32_t action; // 0 if the formula is left to the tracer
	} * actions;
	size_t action_count;
	bool is_planned;
	struct compiled_condition *next;
};

// The actions that have the tracer stop a thread.
struct stop_actions {
	uint32_t always, libraries, exec;
	uint32_t prctl, system_call; // they stop only before the process enters a sandbox
};

struct process_jumps {
	struct shared *shared;
	char *refusal;	  // from the tracer; it holds until an exec
	bool was_trusted; // the setting under which it was refused
	bool is_in_use;	  // the last plan has points
	bool expects_exec;
	int64_t segment_seen_at; // when a review last found it in the process's memory, or 0
	struct point_failure *failures;
	struct segment_user own; // for the stop actions
	struct stop_actions stops;
	struct compiled_condition *conditions;
};

// counter.c: returns the value for a segment's counter_scale.
uint64_t counter_scale(void);

// eligibility.c: returns why the process can have no jumps, as far as the agent can tell.
struct error *eligibility_check(const struct process *process, bool needs_tracing);

// stops.c
struct error *stops_compile(struct process_jumps *jumps);
// Adds the points that watch for an exec and for a sandbox. Returns false while the process has no
// C library.
bool stops_add_guards(struct process *process, struct source_plan *plan);
// Gives the user's breakpoints their detours and their conditions' actions.
void stops_plan_breakpoints(struct process *process, Wire__Plan *plan);
void stops_clear(struct process_jumps *jumps);
