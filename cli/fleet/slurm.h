// Slurm's jobs: where they run, as squeue on this machine says.
#pragma once

#include "cli/fleet/fleet.h"

// Looks up a job as the user typed it. Adds the plain id of each running job that it stands for,
// and their nodes, which the fleet can then reach through Slurm.
struct error *slurm_find_job(struct fleet *fleet, const char *typed, struct strings *ids,
			     struct strings *nodes);
// A task does not know which component of a heterogeneous job it is in, and srun must be told. This
// asks Slurm about the tasks' jobs or steps, if Slurm is here and still has them. "" is ignored.
void slurm_note_components(struct fleet *fleet, const struct strings *jobs);
