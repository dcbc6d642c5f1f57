// Reads the variables that a Survey asks for, once its threads' snapshots have come.
#pragma once

#include "hostd/inspect/waits.h"
#include "hostd/process/process.h"

// One of the Survey's threads.
struct surveyed_thread {
	pid_t tid;
	Wire__Stack *stack; // in the reply
	Wire__Snapshot *snapshot;
	struct proc_call call;
};

bool inspection_is_needed(const Wire__Survey *request);
// Completes the reply's stacks, or replaces them with the answer to the Survey's question.
struct error *inspection_run(struct process *process, const Wire__Survey *request,
			     const struct surveyed_thread *threads, size_t count,
			     Wire__Reply *reply);
