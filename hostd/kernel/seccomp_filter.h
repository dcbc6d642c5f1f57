// Works out what a seccomp filter, which is a classic BPF program, would do with a system call.
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

#include "hostd/arch/arch.h"

// A system call, as far as it is known beforehand. The address that it is made from never is.
struct seccomp_call {
	long number;
	unsigned known; // a bit for each argument whose value is given
	uint64_t args[ARCH_ARGUMENTS];
};

// From the mildest to the worst.
enum seccomp_outcome {
	OUTCOME_ALLOWED,
	OUTCOME_FAILS,	    // the call returns an error
	OUTCOME_SUPERVISED, // a tracer or a supervisor decides, and may do anything
	OUTCOME_FATAL,	    // SIGSYS or death
};

// Returns the worst outcome that any values of the unknown arguments may have. A program that the
// kernel would not accept counts as fatal.
enum seccomp_outcome seccomp_evaluate(const struct sock_filter *program, size_t length,
				      const struct seccomp_call *call);
