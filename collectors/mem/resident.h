// Readings of the live bytes beside the process's resident size, and notes on what explains the
// difference.
#pragma once

#include <expsh/collector.h>
#include <stdbool.h>

struct resident {
	int live, resident, unexplained; // the metrics
	int64_t first_anonymous;	 // its resident memory without files, at the start
	bool has_noted_growth;
};

void resident_start(struct resident *resident, struct expsh_run *run);
void resident_read(struct resident *resident, struct expsh_run *run, int64_t live_bytes);
