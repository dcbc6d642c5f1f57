// Steps out of Go's frames, by the sizes that its runtime knows.
#include "hostd/stacks/walk.h"

bool go_steps_find_function(const struct space *space, uint64_t address, struct go_function *ret)
{
	const struct region *region = space_find(space, address);
	return region && go_table_find(&region->object->go, address - region->bias, ret);
}

// Before Go 1.21 the functions that switch stacks have no frames, and so the frame pointers skip
// their callers. The call that the next return address follows names that function.
static void add_skipped_caller(const struct space *space, const struct go_function *switcher,
			       uint64_t return_address, struct unwound *stack)
{
	const struct region *region = space_find(space, return_address);
	struct instruction call;
	struct go_function callee;
	if (region &&
	    ehframe_decode(&region->object->frames,
			   return_address - region->bias - ARCH_DIRECT_CALL_LENGTH, &call) &&
	    call.kind == INSTRUCTION_CALL &&
	    go_table_find(&region->object->go, call.target, &callee) &&
	    strcmp(callee.name, switcher->name) != 0)
		stack->addresses[stack->count++] = region->bias + callee.entry;
}

// Gives the return addresses beyond a frame, as the kernel has found them when it took the sample.
static size_t take_kernels_chain(const Wire__Snapshot *snapshot, uint64_t pc, uint64_t *ret)
{
	for (size_t i = 0; i < snapshot->n_chain; i++) {
		if (snapshot->chain[i] - pc >
		    1) // a caller's pc here lies just before its return address
			continue;
		size_t count = MIN(snapshot->n_chain - i - 1, UNWIND_DEEPEST);
		memcpy(ret, snapshot->chain + i + 1, count * sizeof(*ret));
		return count;
	}
	return 0;
}

static size_t follow_frame_pointers(struct walk *walk, uint64_t pointer, uint64_t *ret)
{
	size_t count = 0;
	while (count < UNWIND_DEEPEST && walk_read(walk, pointer + sizeof(pointer), &ret[count]) &&
	       walk_read(walk, pointer, &pointer))
		count++;
	return count;
}

// Only the frame pointers lead from the thread's own stack back to the goroutine's.
static enum step_result cross_to_goroutine(struct walk *walk, const struct go_function *switcher,
					   const struct frame_registers *frame,
					   struct unwound *stack)
{
	uint64_t returns[UNWIND_DEEPEST];
	size_t count =
		take_kernels_chain(walk->snapshot, stack->addresses[stack->count - 1], returns);
	if (!count && !(frame->unknown >> ARCH_DWARF_FRAME_POINTER & 1))
		count = follow_frame_pointers(walk, frame->values[ARCH_DWARF_FRAME_POINTER],
					      returns);
	stack->has_switched = true;
	for (size_t i = 0; i < count && stack->count + 1 < UNWIND_DEEPEST; i++) {
		struct go_function caller;
		if (!go_steps_find_function(walk->space, returns[i] - 1, &caller))
			break;
		if (i == 0)
			add_skipped_caller(walk->space, switcher, returns[i], stack);
		stack->addresses[stack->count++] = returns[i] - 1;
		if (caller.is_outermost)
			return STEP_OUTERMOST;
	}
	return STEP_FAILED;
}

// Where there is a link register, a function with a frame has its return address at the bottom of
// that, and its caller's frame pointer just below.
static enum step_result leave_linked_frame(struct walk *walk, int32_t size,
					   struct frame_registers *frame)
{
	uint64_t sp = frame->values[ARCH_DWARF_SP];
	uint64_t *pointer = &frame->values[ARCH_DWARF_FRAME_POINTER];
	uint64_t *pc = &frame->values[ARCH_DWARF_PC];
	if (size ? !walk_read(walk, sp, pc) : !walk_return_address(walk, frame, sp, pc))
		return STEP_FAILED;
	frame->values[ARCH_DWARF_SP] += size;
	frame->unknown |= UINT64_C(1) << ARCH_DWARF_LINK;
	if (size) { // the caller has a frame too
		*pointer = frame->values[ARCH_DWARF_SP] - sizeof(*pointer);
		frame->unknown &= ~(UINT64_C(1) << ARCH_DWARF_FRAME_POINTER);
	}
	return STEP_DONE;
}

enum step_result go_steps_leave_frame(struct walk *walk, const struct go_function *function,
				      struct frame_registers *frame, struct unwound *stack)
{
	if (function->is_outermost)
		return STEP_OUTERMOST;
	if (function->switches_stack)
		return cross_to_goroutine(walk, function, frame, stack);
	uint64_t address = stack->addresses[stack->count - 1];
	const struct region *region = space_find(walk->space, address);
	int32_t size = go_table_frame_size(&region->object->go, function, address - region->bias);
	if (ARCH_HAS_LINK_REGISTER && size >= 0)
		return leave_linked_frame(walk, size, frame);
	uint64_t entry_sp = frame->values[ARCH_DWARF_SP] + size;
	if (size < 0 || !walk_read(walk, entry_sp, &frame->values[ARCH_DWARF_PC]))
		return STEP_FAILED;
	frame->values[ARCH_DWARF_SP] = arch_sp_after_return(entry_sp);
	// A function with a frame has its caller's frame pointer just below the return address.
	uint64_t *pointer = &frame->values[ARCH_DWARF_FRAME_POINTER];
	uint64_t saved_at = entry_sp - sizeof(*pointer);
	bool is_unknown = frame->unknown >> ARCH_DWARF_FRAME_POINTER & 1;
	if (size && (is_unknown || *pointer == saved_at) && walk_read(walk, saved_at, pointer))
		frame->unknown &= ~(UINT64_C(1) << ARCH_DWARF_FRAME_POINTER);
	return STEP_DONE;
}
