// Has the agents send less while the shell cannot write it all.
#pragma once

#include <stdint.h>

struct experiment;
struct host;

struct backpressure {
	uint32_t level;	    // 0 at full detail
	int64_t changed_at; // when the level last changed
	int64_t busy_at;    // when there was last more than a little data waiting to be written
};

// Raises or lowers the level by how much data waits to be written, and tells the hosts.
void backpressure_review(struct experiment *experiment);
// Call when a host joins the experiment. Tells the host the level, and its share of the budget.
void backpressure_tell_host(struct experiment *experiment, struct host *host);
