// A process's place in a parallel job, as its launcher has put it into its environment.
#pragma once

#include "protocol/frame.h"

struct standing {
	int32_t rank; // or -1
	char job[32]; // Slurm's, as 4711.0 or 4711.batch; or ""
};

struct standing ranks_look_up(pid_t pid);
// A rank's helpers and wrappers inherit its environment. This keeps those that do its work.
void ranks_keep_tasks(Wire__Reply *found);
