// Slurm's jobs: where they run, as squeue on this machine says.
#pragma once

#include "cli/fleet/fleet.h"

// Looks up a job as the user typed it. Adds the plain id of each running job that it stands for,
// and their nodes, which the fleet can then reach through Slurm.
struct error *slurm_find_job(struct fleet *fleet, const char *typed, struct strings *ids,
			     struct strings *nodes);
