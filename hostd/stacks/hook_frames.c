// Sees through the trampolines and the runtime of in-process hooks.
#include "hostd/stacks/hook_frames.h"

#include "hostd/code/arena.h"
#include "hostd/kernel/task.h"

enum {
	DEEPEST_RUNTIME = 8192 // bytes of stack
};

struct known_arenas {
	struct arena *items;
	size_t count;
};

static void free_arenas(struct known_arenas *arenas)
{
	array_each(arena, arenas->items, arenas->count)
		arena_clear(arena);
	free(arenas->items);
	free(arenas);
}

// An arena is read when it is first met, and again for a pc beyond what it held then.
static const struct arena *find_arena(struct space *space, uint64_t pc)
{
	const struct region *region = space_find(space, pc);
	if (!region || !region->object->is_arena)
		return NULL;
	if (!space->arenas) {
		space->arenas = NEW(struct known_arenas, 0);
		space->free_arenas = free_arenas;
	}
	struct known_arenas *arenas = space->arenas;
	struct arena *known = NULL;
	array_each(arena, arenas->items, arenas->count)
		if (arena->address == arena_of(pc))
			known = arena;
	struct arena fresh;
	if ((known && pc < known->address + known->used) ||
	    !arena_read(task_find_alive(space->pid), arena_of(pc), &fresh))
		return known;
	if (!known)
		return array_push(arenas->items, arenas->count, fresh);
	arena_clear(known);
	*known = fresh;
	return known;
}

bool hook_frames_hold(struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	return region && region->object->is_arena;
}

struct stack_copy {
	const ProtobufCBinaryData *bytes;
	uint64_t start;
};

static bool read_stack(const struct stack_copy *stack, uint64_t address, void *ret, size_t size)
{
	uint64_t offset = address - stack->start;
	if (offset > stack->bytes->len || stack->bytes->len - offset < size)
		return false;
	memcpy(ret, stack->bytes->data + offset, size);
	return true;
}

// The runtime's C code has no unwind entries. The entry code's frame has all registers, though.
static bool leave_by_mark(const struct stack_copy *stack, uint64_t *registers)
{
	uint64_t sp = registers[ARCH_DWARF_SP];
	struct runtime_frame frame;
	for (uint64_t address = sp; address - sp < DEEPEST_RUNTIME; address += sizeof(uint64_t)) {
		if (!read_stack(stack, address, &frame, sizeof(frame)))
			return false;
		if (frame.mark == address + RUNTIME_MARK) {
			memcpy(registers, frame.registers, sizeof(frame.registers));
			return true;
		}
	}
	return false;
}

static bool leave_trampoline(struct space *space, const struct stack_copy *stack,
			     uint64_t *registers)
{
	const struct arena *arena = find_arena(space, registers[ARCH_DWARF_PC]);
	uint64_t depth;
	if (!arena ||
	    !arena_translate(arena, registers[ARCH_DWARF_PC], &registers[ARCH_DWARF_PC], &depth))
		return false;
	if (depth && ARCH_HAS_LINK_REGISTER &&
	    !read_stack(stack, registers[ARCH_DWARF_SP], &registers[ARCH_DWARF_LINK],
			sizeof(uint64_t)))
		return false;
	registers[ARCH_DWARF_SP] += depth;
	return true;
}

bool hook_frames_leave(struct space *space, uint64_t registers[ARCH_DWARF_REGISTERS],
		       const ProtobufCBinaryData *stack, uint64_t stack_start)
{
	const struct stack_copy copy = { stack, stack_start };
	uint64_t pc = registers[ARCH_DWARF_PC];
	if (!arena_is_runtime(pc))
		return leave_trampoline(space, &copy, registers);
	const struct runtime_header *stages = runtime_image_header();
	uint64_t at = pc - arena_of(pc);
	if (at >= stages->entry_end || (at >= stages->frame_marked && at < stages->frame_unmarked))
		return leave_by_mark(&copy, registers);
	if (at >= stages->frame_opened && at < stages->frame_closed)
		registers[ARCH_DWARF_SP] += sizeof(struct runtime_frame);
	if (ARCH_HAS_LINK_REGISTER)
		registers[ARCH_DWARF_PC] = registers[ARCH_DWARF_LINK];
	else if (!read_stack(&copy, registers[ARCH_DWARF_SP], &registers[ARCH_DWARF_PC],
			     sizeof(uint64_t)))
		return false;
	registers[ARCH_DWARF_SP] = arch_sp_after_return(registers[ARCH_DWARF_SP]);
	return leave_trampoline(space, &copy, registers);
}
