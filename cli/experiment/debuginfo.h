// Gets separate debug information to the agents: they look in the experiment's debug_path on their
// hosts, and are sent what they lack from this machine, or from debuginfod.
// It fails only on Ctrl-C.
#pragma once

#include "cli/experiment/experiment.h"

struct error *debuginfo_supply(struct experiment *experiment);
