// From a snapshot of a thread to the addresses on its call stack.
#pragma once

#include "hostd/stacks/unwind.h"

// If the stack comes out truncated, reads the mappings anew and tries once more.
void stack_unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret);
// Removes so many frames at the inner end.
void stack_drop_inner(struct unwound *stack, size_t count);
// Removes the C and C++ libraries' frames at the inner end, unless the stack has no others.
void stack_drop_runtime(const struct space *space, struct unwound *stack);
// Whether the address is in the C or the C++ library.
bool stack_is_in_runtime(const struct space *space, uint64_t address);
