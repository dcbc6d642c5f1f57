// Threads' stacks at one moment, merged into one tree.
#pragma once

#include "cli/views/tables/table.h"
#include "db/query/tree.h"

// All that it points to must outlast `stacks`.
struct thread_stack {
	const struct choice *choice;
	int32_t number;
	const char *state, *call;
	const struct code *code; // in the book of `stacks`
	// NULL, or for each frame, innermost first, its variables as expsh/collector.h has them.
	const json_t *variables;
	size_t previous; // stacks.c sets this
};

struct stacks {
	bool shows_interpreter; // the tree has the frames of Python's interpreter too
	struct codebook book;
	struct tree tree;
	struct thread_stack *threads;
	size_t count;
};

void stacks_begin(struct stacks *stacks, bool with_lines);
void stacks_add(struct stacks *stacks, const struct thread_stack *thread);
// People get the tree, and programs a row for each distinct stack.
void stacks_fill(struct stacks *stacks, struct table *table);
void stacks_clear(struct stacks *stacks);

#define cleanup_stacks __attribute__((cleanup(stacks_clear)))
