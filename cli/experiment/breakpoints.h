// An experiment's breakpoints, and what its hosts report of them.
#pragma once

#include "cli/experiment/target.h"

struct breakpoint {
	uint32_t id;
	char *location, *condition;
	struct targets targets; // a rule: processes that join later are covered if they match
	uint64_t hits;
	bool is_set;	  // from then on, changes for the worse are announced
	bool is_reported; // the command that set it has replied, so its hits may be announced
	bool risk_told;
};

// How a breakpoint stands over all processes.
struct standing {
	size_t count[WIRE__PLACEMENT__KIND__REFUSED + 1];
	uint64_t missed;
	const char *kind;
};

struct breakpoint *breakpoints_find(const struct experiment *experiment, uint32_t id);
// Fails, and sets nothing, if a process refuses it.
struct error *breakpoints_set(struct experiment *experiment, const struct targets *targets,
			      const char *location, const char *condition, struct breakpoint **ret);
// Forgets it. members_sync then removes it from the hosts.
void breakpoints_remove(struct experiment *experiment, struct breakpoint *breakpoint);
void breakpoint_free(struct breakpoint *breakpoint);
struct standing breakpoint_standing(const struct experiment *experiment,
				    const struct breakpoint *breakpoint);

void breakpoints_add_to(const struct experiment *experiment, const struct member *member,
			Wire__Configure *wanted);
// Takes the report.
void breakpoints_on_placed(struct experiment *experiment, struct member *member,
			   Wire__Placed *placed);
