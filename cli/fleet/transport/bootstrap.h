// Starts the agent through the sh at the far end of a carrier, by running bootstrap.sh there.
#pragma once

#include "cli/fleet/transport/carrier.h"

struct bootstrap {
	bool has_streams; // descriptors 3 to 5 are the shell's standard streams
	bool is_patient;  // a person may be answering ssh's questions, so there is no deadline
	bool uses_sudo;
};

// A node of a Slurm step, and what has come of starting it: a carrier or an error.
struct step_node {
	char *name;
	struct carrier *carrier;
	struct error *error;
};

struct error *bootstrap_agent(struct carrier *carrier, const struct bootstrap *how, int cancel);
// Replaces the far sh with a command, in place of the agent.
struct error *bootstrap_command(struct carrier *carrier, const struct strings *command,
				bool is_patient, int cancel);
// Starts a relay on each node of a step whose tasks are sh. A node where that fails gets an error.
struct error *bootstrap_relays(struct carrier *srun, struct step_node *nodes, size_t count,
			       int cancel);
