// The arguments of a view whose shape is made from sums: modifiers, figures and the condition.
#pragma once

#include "cli/shell/command.h"
#include "cli/views/shape.h"

// Sets the grouping, chooses and prepares the shape, and reads -m and the condition. The profile
// has its collector and span. The arguments have the kind of data and the steps, and get their
// modifiers here.
struct error *sums_arguments_parse(const struct invocation *call, struct shape_arguments *arguments,
				   struct profile *profile);
// Adds the names of the collector's keys, each of which is a modifier.
void sums_arguments_list_keys(const struct collector *collector, struct strings *ret);
