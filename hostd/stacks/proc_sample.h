// Takes a thread's state, system call and stack from /proc and its memory, without stopping it.
#pragma once

#include <sys/types.h>

#include "hostd/arch/arch.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

// The texts of two of the thread's files in /proc.
struct proc_text {
	char syscall[256];  // its system call with arguments and registers, or "running"
	char schedstat[96]; // changes whenever the thread has run
};

// Returns false, and sets errno, if the thread has gone or may not be looked into.
bool proc_text_read(pid_t pid, pid_t tid, struct proc_text *ret);

// Where a thread that does not run has entered the kernel.
struct proc_call {
	long number; // -1 if that was not by a system call, which leaves the arguments 0
	int64_t arguments[ARCH_ARGUMENTS];
	uint64_t sp, pc;
};

// Returns false for a thread that runs.
bool proc_call_parse(const struct proc_text *text, struct proc_call *ret);

struct proc_sample {
	const char *state; // NULL in a tracer's stop
	const char *call;
	Wire__Snapshot *snapshot; // has no registers if the thread has run since `text` was read
};

// /proc shows only the stack pointer and the program counter. Those are enough to unwind the stack,
// unless the code uses frame pointers. The receiver frees the snapshot.
struct proc_sample proc_sample_take(struct space *space, pid_t tid, const struct proc_text *text);
// Returns the word for a living thread's state letter in /proc.
const char *proc_state_name(char state);
// Returns the name of the system call with that number, or "".
const char *proc_call_name(long number);
