// From a snapshot of a thread to the addresses on its call stack.
#include "hostd/stacks/stack.h"

void stack_unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	unwind(space, snapshot, ret);
	if (!ret->is_whole && space_keep_fresh(space))
		unwind(space, snapshot, ret);
}

Wire__Snapshot stack_return_to(const Wire__Snapshot *snapshot, uint64_t return_address,
			       uint64_t registers[ARCH_DWARF_REGISTERS])
{
	memcpy(registers, snapshot->registers, ARCH_DWARF_REGISTERS * sizeof(*registers));
	uint64_t sp = arch_sp_after_return(registers[ARCH_DWARF_SP]);
	size_t popped = MIN(sp - registers[ARCH_DWARF_SP], snapshot->stack.len);
	registers[ARCH_DWARF_SP] = sp;
	registers[ARCH_DWARF_PC] = return_address - 1; // which is within the call
	return *BODY(Snapshot, snapshot, .registers = registers,
		     .n_registers = ARCH_DWARF_REGISTERS,
		     .stack = { snapshot->stack.len - popped, snapshot->stack.data + popped });
}

char *stack_name_function(const struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	if (!region)
		return xstrdup(UNKNOWN_FUNCTION);
	struct object *object = region->object;
	pthread_mutex_lock(&object->lock);
	const struct symbol *symbol =
		symtab_at(object_symtab(object), &object->frames, address - region->bias);
	char *name = symbol ? symbol_display_name(symbol, false) : xstrdup(path_base(object->path));
	pthread_mutex_unlock(&object->lock);
	return name;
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
