// Threads' stacks at one moment, merged into one tree.
#pragma once

#include "cli/views/tables/table.h"
#include "db/query/tree.h"
#include "protocol/frame.h"

struct stacks {
	struct codebook book;
	struct tree tree;
	struct thread_stack *threads;
	size_t count;
};

void stacks_begin(struct stacks *stacks, bool with_lines);
// Adds the stacks of one process. The reply must outlast `stacks`.
struct error *stacks_add(struct stacks *stacks, const struct choice *choice,
			 const Wire__Reply *reply);
// People get the tree, and programs a row for each distinct stack.
void stacks_fill(struct stacks *stacks, struct table *table);
void stacks_clear(struct stacks *stacks);
#define cleanup_stacks __attribute__((cleanup(stacks_clear)))
