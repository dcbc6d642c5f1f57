// From a snapshot of a thread to the addresses on its call stack.
#include "hostd/stacks/stack.h"

void stack_unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	unwind(space, snapshot, ret);
	if (!ret->is_whole && space_keep_fresh(space))
		unwind(space, snapshot, ret);
}

void stack_drop_inner(struct unwound *stack, size_t count)
{
	stack->count -= count;
	memmove(stack->addresses, stack->addresses + count,
		stack->count * sizeof(*stack->addresses));
}

void stack_drop_runtime(const struct space *space, struct unwound *stack)
{
	size_t count = 0;
	while (count < stack->count && stack_is_in_runtime(space, stack->addresses[count]))
		count++;
	if (count < stack->count)
		stack_drop_inner(stack, count);
}

bool stack_is_in_runtime(const struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	if (!region)
		return false;
	const char *name = path_base(region->object->path);
	return starts_with(name, "libc.so") || starts_with(name, "libc-") ||
	       starts_with(name, "libpthread") || starts_with(name, "libstdc++");
}
