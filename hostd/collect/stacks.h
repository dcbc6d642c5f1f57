// From addresses and snapshots to a journal's frames.
#pragma once

#include "hostd/collect/journal.h"
#include "hostd/stacks/unwind.h"

uint32_t stacks_place(struct space *space, struct journal *journal, uint32_t caller,
		      uint64_t address, bool in_stack);

enum stacks_flags {
	STACKS_CALLER = 1,     // leave out the C library's own frames at the inner end
	STACKS_ONLY_WHOLE = 2, // give 0 for a stack that would be truncated
};

// A stack that does not reach its thread's entry begins with [truncated].
uint32_t stacks_unwind(struct space *space, struct journal *journal, const Wire__Snapshot *snapshot,
		       unsigned flags);

// The two halves of that. The second leaves out so many frames at the inner end.
void stacks_walk(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret);
uint32_t stacks_record(struct space *space, struct journal *journal, const struct unwound *stack,
		       size_t inner);
// In the C or C++ library.
bool stacks_is_in_runtime(const struct space *space, uint64_t address);

// What /proc shows of a thread without a stop.
struct glimpse {
	char line[256];	   // its system call with arguments and registers, or "running"
	char schedule[96]; // changes whenever it has run
};

// False, and errno, if the thread has gone or may not be looked into.
bool stacks_glimpse(pid_t pid, pid_t tid, struct glimpse *ret);

struct sighting {
	const char *state; // NULL in a tracer's stop
	const char *call;
	Wire__Snapshot *snapshot; // with no registers unless it has stood still since the glimpse
};

// Of the registers it can only know two, which are enough unless the code has frame pointers.
struct sighting stacks_sight(pid_t pid, pid_t tid, const struct glimpse *glimpse);
// The word for a living thread's state letter in /proc.
const char *stacks_state_name(char state);
// "" for none.
const char *stacks_call_name(long number);
