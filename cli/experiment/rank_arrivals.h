// The ranks of a launched mpirun or srun, as they report from their gates in its output.
#pragma once

#include "base/buffer.h"
#include "cli/experiment/members.h"

struct arrival {
	char *node, *job;
	int32_t pid, sleeper;
};

struct rank_arrivals {
	char mark[48];
	struct buffer unfinished[2]; // lines of output
	struct arrival *arrivals;
	size_t count, expected;
};

// Until rank_arrivals_end, the experiment's output goes through it.
void rank_arrivals_begin(struct rank_arrivals *rank_arrivals, struct experiment *experiment);
void rank_arrivals_take_output(struct experiment *experiment, bool is_error, const void *bytes,
			       size_t size);
// Waits for all ranks, and adds them. They are through their gates after members_sync.
struct error *rank_arrivals_gather(struct experiment *experiment, struct member *launcher,
				   struct members *ret);
void rank_arrivals_end(struct experiment *experiment);
// Until each rank has become its program.
struct error *rank_arrivals_await_programs(struct experiment *experiment);
