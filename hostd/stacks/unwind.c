// Unwinds a copy of a thread's stack.
#include "hostd/stacks/unwind.h"

#include <libunwind.h>

#include "hostd/code/arena.h"
#include "hostd/kernel/memory.h"
#include "hostd/stacks/hook_frames.h"

enum {
	CACHED_RULES = 1024,
	TABLE_ENTRY_BYTES = 8, // in the search table of .eh_frame_hdr
	ENTRY_CODE_BYTES = 64, // how far the code at a file's entry point may reach
};

// libunwind exports this for its own ptrace helper, but declares it in no header.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
				       unw_proc_info_t *, int, void *);

struct walk {
	const struct space *space;
	const Wire__Snapshot *snapshot;
	const struct region *recent; // the last one read, where the next read is likely to be too
	// Where the cursor starts: at the snapshot, and again after each hook.
	uint64_t registers[ARCH_DWARF_REGISTERS];
	uint64_t unknown;
	size_t outside_hook; // how many frames belong to signal handlers, and not to a hook below
			     // them
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_rules, void *context)
{
	struct walk *walk = context;
	const struct region *region = space_find(walk->space, ip);
	walk->recent = region;
	if (!region || !region->object->frames.count)
		return -UNW_ENOINFO;
	const struct ehframe *frames = &region->object->frames;
	unw_dyn_info_t table = { .start_ip = region->begin,
				 .end_ip = region->end,
				 .format = UNW_INFO_FORMAT_REMOTE_TABLE,
				 .u.rti = { .segbase = region->bias + frames->base,
					    .table_data = region->bias + frames->table,
					    .table_len = frames->count * TABLE_ENTRY_BYTES /
							 sizeof(unw_word_t) } };
	return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, needs_rules, context);
}

static bool read_file(const struct region *region, uint64_t address, unw_word_t *value)
{
	return region &&
	       ehframe_read(&region->object->frames, address - region->bias, value, sizeof(*value));
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	struct walk *walk = context;
	const ProtobufCBinaryData *stack = &walk->snapshot->stack;
	uint64_t offset = address - walk->snapshot->registers[ARCH_DWARF_SP];
	if (writes)
		return -UNW_EINVAL;
	if (offset < stack->len && stack->len - offset >= sizeof(*value)) {
		memcpy(value, stack->data + offset, sizeof(*value));
		return 0;
	}
	if (read_file(walk->recent, address, value))
		return 0;
	array_each(region, walk->space->regions, walk->space->count) {
		walk->recent = region;
		if (read_file(region, address, value))
			return 0;
	}
	pid_t held = walk->snapshot->held_tid;
	if (held && memory_read(held, address, value, sizeof(*value)) == sizeof(*value))
		return 0;
	return -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	const struct walk *walk = context;
	if (writes || (unsigned)number >= ARCH_DWARF_REGISTERS)
		return -UNW_EBADREG;
	if (walk->unknown & (UINT64_C(1) << number))
		return -UNW_EBADREG;
	*value = walk->registers[number];
	return 0;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space;
	(void)context;
	*address = 0;
	return -UNW_ENOINFO;
}

// In code without unwind information, libunwind follows frame pointers, and its claim to have
// reached the end of the stack is a guess. The dynamic loader's first instructions have no such
// information, but can be recognized as their file's entry point.
static bool is_described(const struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address);
	if (!region || !region->object->frames.file)
		return false;
	const struct ehframe *frames = &region->object->frames;
	uint64_t in_file = address - region->bias;
	uint64_t start;
	if (ehframe_function_start(frames, in_file, &start))
		return true;
	uint64_t entry = ((const Elf64_Ehdr *)frames->file)->e_entry;
	return in_file >= entry && in_file - entry < ENTRY_CODE_BYTES;
}

static unw_addr_space_t get_unwinder(struct space *space)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};
	if (!space->unwinder) {
		space->unwinder = unw_create_addr_space(&accessors, 0);
		unw_set_caching_policy(space->unwinder, UNW_CACHE_GLOBAL);
		unw_set_cache_size(space->unwinder, CACHED_RULES, 0);
	}
	return space->unwinder;
}

// Adds the cursor's frame. Returns false if a caller's address is not in any code.
static bool add_frame(const struct space *space, unw_cursor_t *cursor, struct unwound *stack)
{
	unw_word_t ip;
	unw_get_reg(cursor, UNW_REG_IP, &ip);
	if (!stack->count) {
		stack->addresses[stack->count++] = ip;
		return true;
	}
	if (!space_find(space, ip))
		return false;
	if (unw_is_signal_frame(cursor) <= 0) {
		// This is a return address, and the byte before it is in the call.
		stack->addresses[stack->count++] = ip - 1;
		return true;
	}
	// A signal has interrupted this frame, so its address is exact. The frame before is the
	// signal trampoline, to whose first byte the handler returns: undo the subtraction there.
	if (stack->count > 1)
		stack->addresses[stack->count - 1]++;
	stack->addresses[stack->count++] = ip;
	return true;
}

// Starts the cursor again at the hooked instruction that a frame in an arena stands for. What the
// hook itself has called, such as the vDSO's clock, is left out.
static bool leave_hook(struct space *space, struct walk *walk, unw_cursor_t *cursor,
		       struct unwound *stack)
{
	bool is_interrupted = unw_is_signal_frame(cursor) > 0;
	if (is_interrupted && stack->count > 1)
		stack->addresses[stack->count - 1]++;
	if (!is_interrupted)
		stack->count = MIN(stack->count, walk->outside_hook);
	uint64_t registers[ARCH_DWARF_REGISTERS] = { 0 };
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++) {
		unw_word_t value = 0;
		unw_get_reg(cursor, number, &value);
		registers[number] = value;
	}
	bool has_all = arena_is_runtime(registers[ARCH_DWARF_PC]);
	const Wire__Snapshot *snapshot = walk->snapshot;
	if (!hook_frames_leave(space, registers, &snapshot->stack,
			       snapshot->registers[ARCH_DWARF_SP]))
		return false;
	memcpy(walk->registers, registers, sizeof(registers));
	if (has_all)
		walk->unknown = 0;
	stack->addresses[stack->count++] = registers[ARCH_DWARF_PC];
	return unw_init_remote(cursor, get_unwinder(space), walk) == 0;
}

static bool take_frame(struct space *space, struct walk *walk, unw_cursor_t *cursor,
		       struct unwound *stack)
{
	unw_word_t ip;
	unw_get_reg(cursor, UNW_REG_IP, &ip);
	if (hook_frames_hold(space, ip))
		return leave_hook(space, walk, cursor, stack);
	if (stack->count && unw_is_signal_frame(cursor) > 0)
		walk->outside_hook = stack->count;
	return add_frame(space, cursor, stack);
}

static void save_registers(unw_cursor_t *cursor, bool is_interrupted, struct frame_registers *ret)
{
	*ret = (struct frame_registers){ .is_interrupted = is_interrupted };
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++) {
		unw_word_t value = 0;
		if (unw_get_reg(cursor, number, &value) != 0)
			ret->unknown |= UINT64_C(1) << number;
		ret->values[number] = value;
	}
}

// A call through a bad pointer faults before the callee's first instruction. If the thread stands
// at such a fault, this makes the walk start at the call.
static void undo_wild_call(struct walk *walk)
{
	pid_t held = walk->snapshot->held_tid;
	uint64_t *sp = &walk->registers[ARCH_DWARF_SP];
	uint64_t return_address;
	if (!held || space_find(walk->space, walk->registers[ARCH_DWARF_PC]) ||
	    memory_read(held, *sp, &return_address, sizeof(return_address)) != sizeof(*sp) ||
	    !space_find(walk->space, return_address))
		return;
	*sp = arch_sp_after_return(*sp);
	walk->registers[ARCH_DWARF_PC] = return_address - 1; // which is within the call
}

void unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	unwind_with_registers(space, snapshot, ret, NULL);
}

void unwind_with_registers(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret,
			   struct frame_registers registers[UNWIND_DEEPEST])
{
	ret->count = 0;
	ret->is_whole = false;
	if (snapshot->n_registers != ARCH_DWARF_REGISTERS)
		return;
	struct walk walk = { .space = space, .snapshot = snapshot, .unknown = snapshot->unknown };
	memcpy(walk.registers, snapshot->registers, sizeof(walk.registers));
	undo_wild_call(&walk);
	unw_cursor_t cursor;
	if (unw_init_remote(&cursor, get_unwinder(space), &walk) != 0)
		return;

	while (ret->count < UNWIND_DEEPEST && take_frame(space, &walk, &cursor, ret)) {
		if (registers)
			save_registers(&cursor, ret->count == 1 || unw_is_signal_frame(&cursor) > 0,
				       &registers[ret->count - 1]);
		int step = unw_step(&cursor);
		if (step == 0)
			ret->is_whole = is_described(space, ret->addresses[ret->count - 1]);
		if (step <= 0)
			return;
	}
}
