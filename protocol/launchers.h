// What shell and agent both know of MPI's and Slurm's programs.
#pragma once

#include <stdbool.h>

// By its path or name: mpirun, srun and their kin.
bool launcher_starts_ranks(const char *path);
// One of those, or a daemon of theirs.
bool launcher_is_helper(const char *name);
bool launcher_is_mpi_library(const char *path);
// Whether a job such as 4711.0 is among those of a list with commas, where 4711 means all its
// steps.
bool launcher_job_is_among(const char *list, const char *job);
