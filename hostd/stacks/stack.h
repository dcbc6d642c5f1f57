// From a snapshot of a thread to the addresses on its call stack.
#pragma once

#include "hostd/arch/arch.h"
#include "hostd/stacks/unwind.h"

#define UNKNOWN_FUNCTION "[unknown]"

// Gives the native frames and Python's. If the stack comes out truncated, reads the mappings anew
// and tries once more.
void stack_unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret);
// Whether no frame is missing.
bool stack_is_complete(const struct unwound *stack);
// Returns what is wrong with its Python frames, in words that read on from a count; or NULL.
const char *stack_describe_gap(const struct unwound *stack);
// Takes a snapshot at a function's entry or return instruction, and returns that of its caller at
// the call. The result points into the snapshot and into `registers`.
Wire__Snapshot stack_return_to(const Wire__Snapshot *snapshot, uint64_t return_address,
			       uint64_t registers[ARCH_DWARF_REGISTERS]);
// Returns the function's name at the address, or the library's name if it has no symbol there.
char *stack_name_function(const struct space *space, uint64_t address);
// Removes so many frames at the inner end.
void stack_drop_inner(struct unwound *stack, size_t count);
// Removes the C and C++ libraries' frames at the inner end, unless the stack has no others.
void stack_drop_runtime(const struct space *space, struct unwound *stack);
// Whether the address is in the C or the C++ library.
bool stack_is_in_runtime(const struct space *space, uint64_t address);
