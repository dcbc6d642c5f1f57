// The system calls of chosen threads, by PTRACE_SYSCALL. Other threads are not stopped for them.
#pragma once

#include "hostd/arch/arch.h"
#include "protocol/frame.h"

struct tracer;
struct tracee;

struct following {
	bool is_on;
	bool of_all; // not only file, pipe and socket calls
	bool of_stacks;
	bool is_foreign;    // the last call that it entered is a 32-bit one
	bool has_odd_stops; // in a 32-bit image
	int64_t entered;    // or 0 between calls
	long number;
	char *file;
};

void follow_request(struct tracer *tracer, const Wire__Follow *request);
void follow_on_call(struct tracee *tracee, const struct registers *registers);
// In place of follow_on_call, where the thread runs a 32-bit image and has no registers that we
// read.
void follow_on_32_bit_stop(struct tracee *tracee);
// Queues an event for the agent. They leave together, when the tracer next looks up.
void follow_send(struct tracee *tracee, uint32_t experiment, Wire__Event *event);
