// Unwinds a copy of a thread's stack.
#include "hostd/stacks/unwind.h"

#include <libunwind.h>
#include <signal.h>

#include "hostd/code/arena.h"
#include "hostd/kernel/memory.h"
#include "hostd/stacks/hook_frames.h"
#include "hostd/stacks/walk.h"

enum {
	CACHED_RULES = 1024,
	TABLE_ENTRY_BYTES = 8, // in the search table of .eh_frame_hdr
};

// libunwind exports this for its own ptrace helper, but declares it in no header.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
				       unw_proc_info_t *, int, void *);

// For code without an entry. At UNW_ENOINFO, libunwind would guess from the frame pointer.
#define NO_ENTRY (-UNW_EINVALIDIP)

// libunwind blocks all signals around each look into its cache, in case a handler unwinds too. None
// here does, and those system calls would take most of the time. The linker sends the agent's calls
// of sigprocmask through this function.
static _Thread_local bool is_stepping;

// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *earlier);
int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *earlier)
{
	return is_stepping || !pthread_sigmask(how, set, earlier) ? 0 : -1;
}

static int step_cursor(unw_cursor_t *cursor)
{
	is_stepping = true;
	int result = unw_step(cursor);
	is_stepping = false;
	return result;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int needs_rules, void *context)
{
	struct walk *walk = context;
	const struct region *region = space_find(walk->space, ip);
	walk->recent = region;
	if (!region || !region->object->frames.count)
		return NO_ENTRY;
	const struct ehframe *frames = &region->object->frames;
	unw_dyn_info_t table = { .start_ip = region->begin,
				 .end_ip = region->end,
				 .format = UNW_INFO_FORMAT_REMOTE_TABLE,
				 .u.rti = { .segbase = region->bias + frames->base,
					    .table_data = region->bias + frames->table,
					    .table_len = frames->count * TABLE_ENTRY_BYTES /
							 sizeof(unw_word_t) } };
	int result =
		UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, needs_rules, context);
	return result == -UNW_ENOINFO ? NO_ENTRY : result;
}

static bool read_file(const struct region *region, uint64_t address, unw_word_t *value)
{
	return region &&
	       ehframe_read(&region->object->frames, address - region->bias, value, sizeof(*value));
}

static bool is_in_copy(const Wire__Snapshot *snapshot, uint64_t address)
{
	uint64_t offset = address - snapshot->registers[ARCH_DWARF_SP];
	return offset < snapshot->stack.len && snapshot->stack.len - offset >= sizeof(uint64_t);
}

bool walk_read(struct walk *walk, uint64_t address, uint64_t *ret)
{
	const Wire__Snapshot *snapshot = walk->snapshot;
	if (is_in_copy(snapshot, address)) {
		memcpy(ret, snapshot->stack.data + (address - snapshot->registers[ARCH_DWARF_SP]),
		       sizeof(*ret));
		return true;
	}
	if (read_file(walk->recent, address, ret))
		return true;
	array_each(region, walk->space->regions, walk->space->count) {
		walk->recent = region;
		if (read_file(region, address, ret))
			return true;
	}
	pid_t held = snapshot->held_tid;
	return held && memory_read(held, address, ret, sizeof(*ret)) == sizeof(*ret);
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	return !writes && walk_read(context, address, value) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
		      void *context)
{
	(void)space;
	const struct walk *walk = context;
	if (writes || (unsigned)number >= ARCH_DWARF_REGISTERS)
		return -UNW_EBADREG;
	if (walk->start.unknown & (UINT64_C(1) << number))
		return -UNW_EBADREG;
	*value = walk->start.values[number];
	return 0;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *context)
{
	(void)space;
	(void)context;
	*address = 0;
	return -UNW_ENOINFO;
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

static bool start_cursor(struct walk *walk, unw_cursor_t *cursor)
{
	walk->is_at_start = true;
	return unw_init_remote(cursor, get_unwinder(walk->space), walk) == 0;
}

static struct frame_registers get_registers(const struct walk *walk, unw_cursor_t *cursor)
{
	if (walk->is_at_start)
		return walk->start;
	struct frame_registers registers = { .is_interrupted = unw_is_signal_frame(cursor) > 0 };
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++) {
		unw_word_t value = 0;
		if (unw_get_reg(cursor, number, &value) != 0)
			registers.unknown |= UINT64_C(1) << number;
		registers.values[number] = value;
	}
	return registers;
}

// A signal has interrupted the cursor's frame. The frame before is the signal trampoline, to whose
// first byte the handler returns, and whose stack pointer points to the signal's context.
static void note_signal(struct walk *walk, unw_cursor_t *cursor, struct unwound *stack)
{
	if (stack->count > 1)
		stack->addresses[stack->count - 1]++;
	unw_word_t sp;
	if (!unw_get_reg(cursor, UNW_REG_SP, &sp) && !is_in_copy(walk->snapshot, sp) &&
	    !stack->has_switched) {
		stack->has_switched = true;
		stack->signal_context = walk->last_sp;
	}
}

// Starts the cursor again at the hooked instruction that a frame in an arena stands for. What the
// hook itself has called, such as the vDSO's clock, is left out.
static bool leave_hook(struct walk *walk, unw_cursor_t *cursor, struct unwound *stack)
{
	struct frame_registers frame = get_registers(walk, cursor);
	if (!frame.is_interrupted)
		stack->count = MIN(stack->count, walk->outside_hook);
	if (arena_is_runtime(frame.values[ARCH_DWARF_PC]))
		frame.unknown = 0;
	const Wire__Snapshot *snapshot = walk->snapshot;
	if (!hook_frames_leave(walk->space, frame.values, &snapshot->stack,
			       snapshot->registers[ARCH_DWARF_SP]))
		return false;
	frame.is_interrupted = !stack->count;
	walk->start = frame;
	stack->addresses[stack->count++] = frame.values[ARCH_DWARF_PC];
	return start_cursor(walk, cursor);
}

// Adds the cursor's frame. Returns false if a caller's address is not in any code.
static bool take_frame(struct walk *walk, unw_cursor_t *cursor, struct unwound *stack)
{
	unw_word_t ip;
	unw_get_reg(cursor, UNW_REG_IP, &ip);
	bool is_after_signal = !walk->is_at_start && unw_is_signal_frame(cursor) > 0;
	if (is_after_signal)
		note_signal(walk, cursor, stack);
	if (hook_frames_hold(walk->space, ip))
		return leave_hook(walk, cursor, stack);
	if (stack->count && !space_find(walk->space, ip))
		return false;
	if (is_after_signal)
		walk->outside_hook = stack->count;
	// Any other is a return address, and the byte before it is in the call.
	stack->addresses[stack->count++] = walk->is_at_start || is_after_signal ? ip : ip - 1;
	return true;
}

// Moves the cursor from the stack's last frame to its caller.
static enum step_result step(struct walk *walk, unw_cursor_t *cursor, struct unwound *stack)
{
	uint64_t address = stack->addresses[stack->count - 1];
	unw_get_reg(cursor, UNW_REG_SP, &walk->last_sp);
	struct go_function function;
	bool is_go = go_steps_find_function(walk->space, address, &function);
	int stepped = is_go ? NO_ENTRY : step_cursor(cursor);
	if (stepped > 0) {
		walk->is_at_start = false;
		return STEP_DONE;
	}
	if (stepped != NO_ENTRY)
		return stepped == 0 ? STEP_OUTERMOST : STEP_FAILED;

	struct frame_registers frame = get_registers(walk, cursor);
	enum step_result result = is_go ? go_steps_leave_frame(walk, &function, &frame, stack)
					: steps_leave_frame(walk, address, &frame);
	if (result != STEP_DONE)
		return result;
	// A return address in a hook's arena is looked up as it is.
	if (!hook_frames_hold(walk->space, frame.values[ARCH_DWARF_PC]))
		frame.values[ARCH_DWARF_PC]--;
	frame.is_interrupted = false;
	walk->start = frame;
	return start_cursor(walk, cursor) ? STEP_DONE : STEP_FAILED;
}

// A call through a bad pointer faults before the callee's first instruction. If the thread stands
// at such a fault, this makes the walk start at the call.
static void undo_wild_call(struct walk *walk)
{
	pid_t held = walk->snapshot->held_tid;
	uint64_t *registers = walk->start.values;
	uint64_t return_address;
	if (!held || space_find(walk->space, registers[ARCH_DWARF_PC]) ||
	    memory_read(held, registers[ARCH_DWARF_SP], &return_address, sizeof(return_address)) !=
		    sizeof(return_address) ||
	    !space_find(walk->space, return_address))
		return;
	registers[ARCH_DWARF_SP] = arch_sp_after_return(registers[ARCH_DWARF_SP]);
	registers[ARCH_DWARF_PC] = return_address - 1; // which is within the call
}

void unwind(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret)
{
	unwind_with_registers(space, snapshot, ret, NULL);
}

void unwind_with_registers(struct space *space, const Wire__Snapshot *snapshot, struct unwound *ret,
			   struct frame_registers registers[UNWIND_DEEPEST])
{
	unwound_begin(ret);
	if (snapshot->n_registers != ARCH_DWARF_REGISTERS)
		return;
	struct walk walk = { .space = space,
			     .snapshot = snapshot,
			     .start = { .unknown = snapshot->unknown, .is_interrupted = true } };
	memcpy(walk.start.values, snapshot->registers, sizeof(walk.start.values));
	undo_wild_call(&walk);
	unw_cursor_t cursor;
	enum step_result result = start_cursor(&walk, &cursor) ? STEP_DONE : STEP_FAILED;
	while (result == STEP_DONE && ret->count < UNWIND_DEEPEST &&
	       take_frame(&walk, &cursor, ret)) {
		size_t taken = ret->count;
		if (registers)
			registers[taken - 1] = get_registers(&walk, &cursor);
		result = step(&walk, &cursor, ret);
		for (size_t i = taken; registers && i < ret->count; i++)
			registers[i] = (struct frame_registers){ .unknown = UINT64_MAX };
	}
	ret->is_whole = result == STEP_OUTERMOST;
}

void unwound_begin(struct unwound *stack)
{
	stack->count = 0;
	stack->is_whole = false;
	stack->has_switched = false;
	stack->signal_context = 0;
	stack->python_count = 0;
	stack->python_gap = PYTHON_GAP_NONE;
}
