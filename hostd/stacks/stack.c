// From a snapshot of a thread to the addresses on its call stack.
#include "hostd/stacks/stack.h"

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/proc_sample.h"
#include "hostd/stacks/python_frames.h"

// Whether the thread still waits in the kernel where the snapshot has it.
static bool is_still_waiting(pid_t pid, const Wire__Snapshot *snapshot)
{
	struct proc_text text;
	struct proc_call call;
	return proc_text_read(pid, snapshot->tid, &text) && proc_call_parse(&text, &call) &&
	       call.sp == snapshot->registers[ARCH_DWARF_SP] &&
	       call.pc == snapshot->registers[ARCH_DWARF_PC];
}

// Whether the thread is still in a signal's handler, which has interrupted it at the same place.
static bool is_still_in_handler(pid_t pid, const Wire__Snapshot *snapshot, uint64_t context)
{
	uint8_t now[ARCH_SIGNAL_CONTEXT_BYTES];
	uint64_t offset = context - snapshot->registers[ARCH_DWARF_SP];
	struct task_status status;
	if (offset > snapshot->stack.len || snapshot->stack.len - offset < sizeof(now) ||
	    memory_read(snapshot->tid, context, now, sizeof(now)) != sizeof(now) ||
	    !task_status(pid, snapshot->tid, &status))
		return false;
	struct arch_interruption earlier = arch_read_interruption(snapshot->stack.data + offset);
	struct arch_interruption latest = arch_read_interruption(now);
	return latest.pc == earlier.pc && latest.sp == earlier.sp &&
	       status.blocked != latest.blocked;
}

// The other stack is not in the copy. It is read as it is now, if the thread has not gone back to
// it.
static void follow_switch(struct space *space, const Wire__Snapshot *snapshot,
			  struct unwound *stack)
{
	uint64_t context = stack->signal_context;
	Wire__Snapshot live = *snapshot;
	live.held_tid = snapshot->tid;
	unwind(space, &live, stack);
	if (!is_still_waiting(space->pid, snapshot) &&
	    !is_still_in_handler(space->pid, snapshot, context))
		unwind(space, snapshot, stack);
}

void stack_unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	// The pc may be in code that has just been mapped. Without its unwind tables, the walk
	// would follow the frame pointer, which can skip a caller and still reach the entry.
	if (snapshot->n_registers == ARCH_DWARF_REGISTERS)
		space_find_fresh(space, snapshot->registers[ARCH_DWARF_PC]);
	unwind(space, snapshot, ret);
	if (!ret->is_whole && space_keep_fresh(space))
		unwind(space, snapshot, ret);
	if (!ret->is_whole && ret->has_switched && snapshot->tid)
		follow_switch(space, snapshot, ret);
	python_join_frames(space, snapshot, ret);
}

bool stack_is_complete(const struct unwound *stack)
{
	return stack->is_whole && stack->python_gap != PYTHON_GAP_UNREAD &&
	       stack->python_gap != PYTHON_GAP_TORN;
}

const char *stack_describe_gap(const struct unwound *stack)
{
	switch (stack->python_gap) {
	case PYTHON_GAP_UNREAD:
		return "stacks lack their Python frames, as their thread ran on before those could "
		       "be read";
	case PYTHON_GAP_TORN:
		return "stacks lack their Python frames, which changed while they were read";
	case PYTHON_GAP_FREED:
		return "stacks have a Python function that was freed before its name could be read";
	default:
		return NULL;
	}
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
		     .n_registers = ARCH_DWARF_REGISTERS, .tid = snapshot->tid,
		     .python = snapshot->python,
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
	size_t inner = 0;
	while (count && inner < stack->python_count &&
	       stack->python[inner].native_callers > stack->count)
		inner++;
	stack->python_count -= inner;
	memmove(stack->python, stack->python + inner, stack->python_count * sizeof(*stack->python));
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
