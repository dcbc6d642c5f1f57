// The workspace: all that is open in one shell. It owns the experiments and the known types of
// collector, and passes the fleet's reports on to the experiments that they concern.
#pragma once

#include "cli/experiment/types.h"

struct workspace {
	struct fleet *fleet;
	struct types types;
	struct experiment **experiments;
	size_t experiment_count;

	const struct host *terminal_host; // whose gdb writes to this terminal now, or NULL
	// The ids that were last given out. Breakpoints and probes are numbered across experiments.
	uint32_t last_experiment;
	uint32_t last_wire_id;
	uint32_t last_breakpoint;
	uint32_t last_probe;
};

void workspace_init(struct workspace *workspace, struct fleet *fleet);
// Call after all experiments and the fleet have been closed.
void workspace_clear(struct workspace *workspace);
