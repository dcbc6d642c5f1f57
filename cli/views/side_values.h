// The values on one side of a comparison of readings, lines or aggregations.
#pragma once

#include "cli/views/profile.h"

struct side_value {
	json_t *names;	      // the columns that say what it is a value of
	size_t probe;	      // its place among the view's probes, from 1; or 0
	bool needs_collector; // another collector has a metric of this name on the same host
	double value;
	bool adds_up; // it is a count or a sum: values of several hosts add, and a missing one is 0
};

struct side_values {
	struct side_value *items;
	size_t count;
};

// Readings give one mean for each metric and host, and lines one count for each host. Aggregations
// give a value for each key, or for each bucket. It blocks, and adds to the profile's warnings.
struct error *side_values_read(struct profile *profile, struct side_values *ret);
void side_values_clear(struct side_values *values);
#define cleanup_side_values __attribute__((cleanup(side_values_clear)))
