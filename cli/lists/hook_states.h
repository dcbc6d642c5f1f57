// How each of a collector's hooks is set, for expStatus.
#pragma once

#include "cli/experiment/experiment.h"

// Returns an array with an object for each hook and mechanism on each host, and adds the same as
// lines of text, in which equal hosts are folded.
json_t *hook_states_describe(const struct experiment *experiment, const struct collector *collector,
			     struct strings *lines);
