// What shell and agent both know of the programs that start parallel jobs.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Returns how many of a command's first words it takes to name a launcher of ranks: 1 for mpirun or
// srun, 2 for "flux run" or "time srun", and 0 for an ordinary program.
size_t launcher_count_words(char *const *words, size_t count);
// Returns the index of the launcher's name in such a command.
size_t launcher_find(char *const *words, size_t count);
// Whether a process is an ssh or an rsh with which mpirun starts ranks on another host.
bool launcher_starts_remote_daemon(const char *name, const char *command);
// Whether a program is such a launcher or one of its daemons, and so does none of a job's own work.
bool launcher_is_helper(const char *name);
bool launcher_is_mpi_library(const char *path);
// Whether a Slurm step such as 4711.0 is in a comma-separated list, where 4711 means all the steps
// of that job.
bool launcher_job_is_among(const char *list, const char *job);
