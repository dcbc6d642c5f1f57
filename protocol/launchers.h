// What shell and agent both know of MPI's and Slurm's programs.
#pragma once

#include <stdbool.h>

// Whether a program, given by path or name, is a launcher such as mpirun or srun.
bool launcher_starts_ranks(const char *path);
// Whether a program is such a launcher or one of its daemons, and so does none of a job's own work.
bool launcher_is_helper(const char *name);
bool launcher_is_mpi_library(const char *path);
// Whether a Slurm step such as 4711.0 is in a comma-separated list, where 4711 means all the steps
// of that job.
bool launcher_job_is_among(const char *list, const char *job);
