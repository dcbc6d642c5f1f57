// Slurm's jobs: where they run, as squeue on this machine says.
#pragma once

#include "cli/experiment/target.h"

// Gives each target with jobs their plain ids, and unless it names hosts, their nodes.
struct error *slurm_resolve(struct fleet *fleet, struct targets *targets);
