// A process's place in a parallel job, as its launcher has put it into its environment.
#pragma once

#include "protocol/frame.h"

struct job_place {
	int32_t rank; // or -1
	char job[32]; // Slurm's, as 4711.0 or 4711.batch; or ""
};

struct job_place ranks_look_up(pid_t pid);
// Whether a program of this name usually only starts another, as a shell or `time` does.
bool ranks_is_wrapper(const char *name);
// A rank's helpers and wrapper scripts inherit its environment. This removes them from a list of
// processes, and keeps those that do the rank's work.
void ranks_keep_tasks(Wire__Reply *found);
