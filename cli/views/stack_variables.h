// The arguments and locals of the frames in a tree of stacks.
#pragma once

#include "cli/views/stacks.h"

// The values that threads have in one frame of the tree.
struct frame_values {
	struct named_values *names;
};

// `depth` counts from the thread's innermost frame.
void frame_values_add(struct frame_values *values, const struct thread_stack *thread, size_t depth);
// Adds a line for each value of each variable, and leaves `values` empty.
void frame_values_show(struct frame_values *values, const char *indent, struct table *table);
// Returns the frames of a stack with their "arguments" and "locals", outermost first.
json_t *stack_variables_list(const struct code *code, const json_t *variables);
