// Finds the ranks of an mpirun or srun that expsh has launched. Each rank starts as a small script,
// its gate, which prints a marked line and sleeps until an agent has attached. These lines are
// picked out of the launcher's output.
#pragma once

#include "base/buffer.h"
#include "cli/experiment/experiment.h"

struct arrival {
	char *node;
	char *job;
	int32_t pid;
	int32_t sleeper; // the pid of the gate's sleep
};

struct rank_arrivals {
	char mark[48];
	struct buffer
		unfinished[2]; // the last, partial line of standard output and of standard error
	struct arrival *arrivals;
	size_t count;
	size_t expected;   // 0 if the launcher does not tell
	int64_t last_time; // of an arrival
};

// From now until rank_arrivals_end, the experiment's output is searched for the ranks' lines.
void rank_arrivals_begin(struct rank_arrivals *rank_arrivals, struct experiment *experiment);
void rank_arrivals_take_output(struct experiment *experiment, bool is_error, const void *bytes,
			       size_t size);
// Waits for all ranks, and adds them. They are through their gates after members_sync.
struct error *rank_arrivals_gather(struct experiment *experiment, struct member *launcher,
				   struct members *ret);
void rank_arrivals_end(struct experiment *experiment);
// Waits until each rank has left its gate and executed its program.
struct error *rank_arrivals_await_programs(struct experiment *experiment);
