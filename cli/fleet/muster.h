// The ranks of a launched mpirun or srun, as they report from their gates in its output.
#pragma once

#include "base/buffer.h"
#include "cli/fleet/members.h"

struct arrival {
	char *node, *job;
	int32_t pid, sleeper;
};

struct muster {
	char mark[48];
	struct buffer unfinished[2]; // lines of output
	struct arrival *arrivals;
	size_t count, expected;
};

// Until muster_end, the experiment's output goes through it.
void muster_begin(struct muster *muster, struct experiment *experiment);
void muster_take_output(struct experiment *experiment, bool is_error, const void *bytes,
			size_t size);
// Waits for all ranks, and adds them. They are through their gates after members_sync.
struct error *muster_gather(struct experiment *experiment, struct member *launcher,
			    struct members *ret);
void muster_end(struct experiment *experiment);
// Until each rank has become its program.
struct error *muster_await_programs(struct experiment *experiment);
