// What a blocked thread waits for: the holder of a lock, or the peer of an MPI call. All is read
// from the thread as it stands, so the wait may have begun before expsh attached.
#pragma once

#include "hostd/inspect/frames.h"
#include "hostd/stacks/proc_sample.h"

struct lock_holder {
	pid_t tid; // as the process itself knows it
	int32_t number;
	uint64_t thread_pointer; // 0 if it is not known
};

// All threads of the process.
struct lock_holders {
	struct lock_holder *items;
	size_t count;
};

// Call after frames_of_thread. Adds the thread's waits to its stack.
void waits_find(struct inspector *inspector, const struct lock_holders *holders,
		const struct proc_call *call, Wire__Stack *stack);

// The rest is for the files of each kind of wait.

void waits_find_lock(struct inspector *inspector, const struct lock_holders *holders,
		     const struct proc_call *call, Wire__Stack *stack);
// Returns whether the thread is in an MPI call.
bool waits_find_mpi(struct inspector *inspector, Wire__Stack *stack);
// Adds a wait of the call that `caller`, a frame of the program's, has made.
Wire__Wait *waits_add(struct inspector *inspector, const struct frame *caller, const char *function,
		      Wire__Stack *stack);
// Returns the name of the function that a frame is calling, even if that has jumped on to another;
// or NULL. *entry gets its address.
const char *waits_callee(struct inspector *inspector, const struct frame *caller, uint64_t *entry);
