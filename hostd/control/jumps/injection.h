// Has a stopped thread make system calls for the tracer.
//
// The tracer may be killed at any moment of this. The thread then finishes the stub by itself, and
// goes on as if it had only been stopped. Its signals are blocked meanwhile, so that no handler
// sees the stub.
#pragma once

#include "hostd/arch/trampoline.h"
#include "hostd/control/target.h"

struct injection {
	struct tracee *tracee; // NULL unless one is under way
	int memory;
	uint64_t stub_address;
	uint8_t overwritten[ARCH_STUB_BYTES];
	struct stub stub;
	struct registers before;
	bool is_broken; // the thread has died or got stuck, and is no longer ours to drive
};

// Call with all threads stopped. `stub_address` is executable memory that holds nothing. An error
// with the code EAGAIN means that a signal came in between, and the tracer must deal with it first.
struct error *injection_begin(struct target *target, int memory, uint64_t stub_address,
			      struct injection *ret);
// Returns the call's result, or minus its errno.
long injection_call(struct injection *injection, long number,
		    const uint64_t arguments[ARCH_ARGUMENTS]);
// Leaves the thread stopped as it was. Does nothing unless an injection is under way.
void injection_end(struct injection *injection);
