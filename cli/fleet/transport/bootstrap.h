// The shell's half of the talk with bootstrap.sh, which ends with the agent on the line.
#pragma once

#include "cli/fleet/transport/carrier.h"

// With `patient`, a person may be answering ssh's questions, so there is no deadline.
struct error *bootstrap_agent(struct carrier *carrier, bool has_streams, bool patient, int cancel);
