// Ways to complete a query's grouping, which several shapes share.
#pragma once

#include "cli/views/shape.h"

// The most steps of time that a view has when no limit is given.
enum {
	MOST_STEPS = 10000
};

// Groups by whole stacks: of functions, or with -v statements, of lines.
struct error *grouping_by_stacks(struct query *query);
// Asks for single events. A collector that keeps none has its finest sums shown instead.
void grouping_as_trace(struct query *query);
// Applies --steps, and with -v timeline gives each row a series over time.
struct error *grouping_set_steps(struct profile *profile, const struct shape_arguments *arguments);
// Fails if the view is grouped by anything but code.
struct error *grouping_check_only_code(const struct profile *profile);
