// The parameter sudo, with which agents run as root. A host's one agent serves all experiments, so
// the parameter belongs to the shell and not to an experiment.
#pragma once

#include "cli/experiment/workspace.h"

// Whether "name=value" sets sudo.
bool sudo_is_param(const char *assignment);
struct error *sudo_parse(const char *assignment, bool *ret);
// Replaces the agents that run the other way, and attaches the new ones to the same processes. If
// that fails, it goes back to agents like the old ones.
struct error *sudo_switch(struct workspace *workspace, bool on);
