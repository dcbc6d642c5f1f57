// One node's end of a Slurm step that many nodes share.
//
// The relay runs sh, in which the shell then starts the agent as over any connection. It gives sh
// the lines of the step's input that name this node, and turns sh's output into such lines: see
// protocol/relay_lines.h. It outlives the agent and reads on until the step's input ends, because
// srun aborts the step on every node if it cannot deliver input to one.
#pragma once

#include "base/error.h"

// Prints `greeting`, and skips the input up to and including `mark`, as other nodes may still be
// receiving their copy of this program. Then relays, with sh working in `folder`.
struct error *relay_run(const char *greeting, const char *mark, const char *folder);
