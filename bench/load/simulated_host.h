// One simulated host: speaks the agent's protocol for a rank that does not exist.
//
// Each of the rank's threads is sampled at 100 Hz, and goes round the same lines of code. The rows
// are worked out and not summed, but the agent's own code decides when they are sent.
#pragma once

#include "hostd/collect/row_budget.h"
#include "protocol/frame.h"

struct workload {
	uint32_t threads; // on each host
	uint32_t lines;	  // of code, that each thread is sampled at
};

struct simulated_host {
	int fd;
	int32_t rank;
	struct workload workload;
	struct buffer in;
	int64_t clock_offset; // this machine's clock minus the shell's

	uint32_t experiment, collector; // collector is 0 unless the rank is being sampled
	int64_t origin;			// of the time slices, on the shell's clock
	bool is_paused;
	int64_t sampled_time, sampled_until; // how long the threads have run, as of when
	int64_t samples_sent;		     // of each thread
	struct row_budget budget;
};

// Sends the agent's first message.
void simulated_host_greet(struct simulated_host *host);
// Reads from the connection and answers the requests. Returns false once the shell has gone.
bool simulated_host_serve(struct simulated_host *host);
// Sends the rows that the budget allows. Call five times a second, as an agent does.
void simulated_host_tick(struct simulated_host *host);
// The samples that all threads have had so far, whether sent or not.
int64_t simulated_host_count_samples(struct simulated_host *host);
