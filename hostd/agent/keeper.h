// Keeps a Slurm step alive until the application has been let go.
//
// When the first process of a step exits, Slurm sends SIGKILL to all others at once. Were that
// process the agent, its death would take the tracer and the guardian along, with breakpoints still
// in the application's code. So within a step, the first process only waits for those three.
#pragma once

#include "base/error.h"

// Call before the tracer is started. Within a step it forks, and returns only in the child.
struct error *keeper_start(void);
