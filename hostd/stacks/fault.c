// Finds the fault that a crash began with.
#include "hostd/stacks/fault.h"

#include "hostd/stacks/unwind.h"

static bool is_at(const Wire__Fault *fault, const uint64_t *registers)
{
	const Wire__Snapshot *snapshot = fault->snapshot;
	return snapshot->registers[ARCH_DWARF_PC] == registers[ARCH_DWARF_PC] &&
	       snapshot->registers[ARCH_DWARF_SP] == registers[ARCH_DWARF_SP];
}

// Returns the latest of the faults that came with these registers, or NULL.
static const Wire__Fault *find_at(Wire__Fault *const *faults, size_t count,
				  const uint64_t *registers)
{
	for (size_t i = count; i--;)
		if (is_at(faults[i], registers))
			return faults[i];
	return NULL;
}

// A signal that is raised within its own handler stays blocked until the handler has returned, and
// so arrives exactly where the fault was. Otherwise the thread is still within the handler, and its
// stack has the fault's frame.
const Wire__Fault *fault_find_first(struct space *space, Wire__Fault *const *faults, size_t count)
{
	const Wire__Fault *last = faults[count - 1];
	const Wire__Fault *first = last;
	if (!last->is_own || count == 1)
		return last;
	if (!last->is_raised)
		first = find_at(faults, count - 1, last->snapshot->registers) ?: last;

	struct unwound stack;
	cleanup_free struct frame_registers *frames = xcalloc(UNWIND_DEEPEST, sizeof(*frames));
	unwind_with_registers(space, last->snapshot, &stack, frames);
	for (size_t i = 1; i < stack.count; i++)
		if (frames[i].is_interrupted)
			first = find_at(faults, count - 1, frames[i].values) ?: first;
	return first;
}
