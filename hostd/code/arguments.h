// Finds where a function still has its arguments while it is in a call, by following their copies
// through its machine code. It needs no debug information.
#pragma once

#include "hostd/arch/arch.h"
#include "hostd/symbols/ehframe.h"

enum {
	ARGUMENTS_FOLLOWED = 12,
	ARGUMENTS_MOST_COPIES = 64
};

// A place that has an argument on every path from the function's entry to the call.
struct argument_copy {
	unsigned index;
	bool is_whole; // and not only its low 32 bits
	bool is_on_stack;
	unsigned number; // of a register that calls preserve, as DWARF has it
	int64_t offset;	 // from the stack pointer at the call
};

struct argument_copies {
	struct argument_copy items[ARGUMENTS_MOST_COPIES];
	size_t count;
	// What the function passes to the call, where that is the same constant on every path.
	struct passed_constant {
		bool is_known;
		int32_t value;
	} passed[ARCH_ARGUMENTS];
};

// The addresses are those of the file's symbols. The call is the one that returns to
// `return_address`, and jumps may lead to it from the entry.
void arguments_find(const struct ehframe *file, uint64_t entry, uint64_t return_address,
		    struct argument_copies *ret);
