// Starts the agent through the sh at the far end of a carrier, by running bootstrap.sh there.
#pragma once

#include "cli/fleet/transport/carrier.h"

struct bootstrap {
	bool has_streams; // descriptors 3 to 5 are the shell's standard streams
	bool is_patient;  // a person may be answering ssh's questions, so there is no deadline
	bool uses_sudo;
};

struct error *bootstrap_agent(struct carrier *carrier, const struct bootstrap *how, int cancel);
