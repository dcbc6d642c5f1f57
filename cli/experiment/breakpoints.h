// An experiment's breakpoints, and what its hosts report of them.
#pragma once

#include "cli/experiment/target.h"

struct breakpoint {
	uint32_t id;
	char *location, *condition; // the location may also be like "signal SIGSEGV" or "write x"
	uint64_t signals;	    // a set, for a breakpoint on signals
	bool fatal_signals;
	char *watched;		// a watchpoint's expression, or NULL
	struct idset processes; // that have what it watches
	struct targets targets; // a rule: processes that join later are covered if they match
	uint64_t hits;
	bool is_set; // setBreak has succeeded; from then on, changes for the worse are announced
	bool is_reported; // the command that set it has replied, so its hits may be announced
	bool risk_told;	  // the user has been warned of the risk of a software breakpoint
};

// How a breakpoint is placed, summed over all processes.
struct standing {
	size_t count[WIRE__PLACEMENT__KIND__REFUSED + 1]; // of processes, by kind of placement
	uint64_t missed;
	// "signal"; "ended", for a watchpoint; or else "software", "jump", "hardware", "refused" or
	// "pending": the first that any has.
	const char *kind;
};

struct breakpoint *breakpoints_find(const struct experiment *experiment, uint32_t id);
// Takes over the new breakpoint, and gives it its id and targets. Fails, and sets nothing, if a
// process refuses it.
struct error *breakpoints_set(struct experiment *experiment, const struct targets *targets,
			      struct breakpoint *breakpoint, struct breakpoint **ret);
// Frees the breakpoint. members_sync then removes it from the hosts.
void breakpoints_remove(struct experiment *experiment, struct breakpoint *breakpoint);
void breakpoint_free(struct breakpoint *breakpoint);
DEFINE_CLEANUP(struct breakpoint *, breakpoint_free)
#define cleanup_breakpoint CLEANUP(breakpoint_free)
struct standing breakpoint_standing(const struct experiment *experiment,
				    const struct breakpoint *breakpoint);

// Adds the breakpoints that cover the member to the request for its agent.
void breakpoints_add_to(const struct experiment *experiment, const struct member *member,
			Wire__Configure *wanted);
// Announces what has got worse, and takes over the report.
void breakpoints_on_placed(struct experiment *experiment, struct member *member,
			   Wire__Placed *placed);
