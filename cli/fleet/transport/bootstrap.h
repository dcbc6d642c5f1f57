// Starts the agent through the sh at the far end of a carrier, by running bootstrap.sh there.
#pragma once

#include "cli/fleet/transport/carrier.h"

// With `patient`, a person may be answering ssh's questions, so there is no deadline.
struct error *bootstrap_agent(struct carrier *carrier, bool has_streams, bool patient, int cancel);
