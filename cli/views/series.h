// Metrics over time: each metric's mean in each step of a span, in the order in which views list
// them.
#pragma once

#include "cli/views/metrics.h"

struct mean {
	double weight, sum;
};

struct extremes {
	double least, most;
};

struct series {
	const struct metric *metric;
	struct mean whole;	 // over the span
	struct mean *steps;	 // a step with no reading has the weight 0
	struct extremes *ranges; // of each step's readings; only the page gets these
	double least, most, last;
	size_t headline; // its place among its collector's headlines, from 1; or 0
	size_t rank;	 // lower comes first
};

struct series_set {
	const struct result *span;
	struct series *items; // only metrics that have readings in the span
	size_t count;
	bool has_ranges;
};

// NaN if there was no reading.
static inline double mean_of(const struct mean *mean)
{
	return mean->sum / mean->weight;
}

// Returns a short name for a column: a headline's own, or else the metric's name and instance.
char *series_heading(const struct profile *profile, const struct series *series);

typedef void series_filler(const struct profile *profile, const struct series_set *set,
			   struct table *table);
// Reads the chosen metrics, has `fill` add the columns and rows, and adds the title and warnings.
struct error *series_show(struct profile *profile, series_filler *fill, struct table *table);
