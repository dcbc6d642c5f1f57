// Gets separate debug information to the agents: they look in the experiment's debug_path on their
// hosts, and are sent what they lack from this machine, or from debuginfod.
#pragma once

#include "cli/experiment/experiment.h"

// Fails only on Ctrl-C.
struct error *debuginfo_supply(struct experiment *experiment);
