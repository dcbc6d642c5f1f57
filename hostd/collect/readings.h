// Checks a collector's metrics, readings and lines, and puts them into the journal. They may come
// from a plugin's worker, and so may be anything at all.
#pragma once

#include "protocol/frame.h"

struct run;

// How many of something have come in the current second.
struct rate_count {
	int64_t second;
	int64_t count;
};

struct readings {
	struct run_metric *metrics; // by the numbers that add_metric has returned
	size_t metric_count;
	struct rate_count reading_rate, line_rate;
};

void readings_take_metric(struct run *run, const Wire__Metric *metric);
void readings_take_reading(struct run *run, const Wire__Reading *reading);
void readings_take_line(struct run *run, const Wire__Line *line);
void readings_clear(struct readings *readings);
