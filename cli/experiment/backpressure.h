// Has the agents send less while the shell cannot write it all.
#pragma once

#include <stdint.h>

struct experiment;
struct host;

struct backpressure {
	uint32_t level; // 0 at full detail
	int64_t changed_at, busy_at;
};

void backpressure_review(struct experiment *experiment);
// Call when a host joins the experiment.
void backpressure_tell_host(const struct experiment *experiment, struct host *host);
