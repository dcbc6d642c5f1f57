// Unwinds a copy of a thread's stack.
#include "hostd/stacks/unwind.h"

#include "hostd/code/arena.h"
#include "hostd/kernel/memory.h"
#include "hostd/stacks/hook_frames.h"
#include "hostd/stacks/walk.h"

static bool read_file(const struct region *region, uint64_t address, uint64_t *value)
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

bool walk_return_address(struct walk *walk, const struct frame_registers *frame, uint64_t sp,
			 uint64_t *ret)
{
	if (!ARCH_HAS_LINK_REGISTER)
		return walk_read(walk, sp, ret);
	*ret = arch_code_address(frame->values[ARCH_DWARF_LINK]);
	return !(frame->unknown >> ARCH_DWARF_LINK & 1);
}

static bool start_cursor(struct walk *walk)
{
	walk->is_at_start = true;
	return cursor_start(walk);
}

// For the pc and the stack pointer, which are always known.
static uint64_t get_register(const struct walk *walk, int number)
{
	uint64_t value = walk->start.values[number];
	if (!walk->is_at_start)
		cursor_register(number, &value);
	return value;
}

static struct frame_registers get_registers(const struct walk *walk)
{
	if (walk->is_at_start)
		return walk->start;
	struct frame_registers registers = { .is_interrupted = cursor_is_after_signal() };
	for (int number = 0; number < ARCH_DWARF_REGISTERS; number++)
		if (!cursor_register(number, &registers.values[number]))
			registers.unknown |= UINT64_C(1) << number;
	return registers;
}

// A signal has interrupted the cursor's frame. The frame before is the signal trampoline, to whose
// first byte the handler returns, and whose stack pointer points to the signal's context.
static void note_signal(struct walk *walk, struct unwound *stack)
{
	if (stack->count > 1)
		stack->addresses[stack->count - 1]++;
	if (!is_in_copy(walk->snapshot, get_register(walk, ARCH_DWARF_SP)) &&
	    !stack->has_switched) {
		stack->has_switched = true;
		stack->signal_context = walk->last_sp;
	}
}

// Starts the cursor again at the hooked instruction that a frame in an arena stands for. What the
// hook itself has called, such as the vDSO's clock, is left out.
static bool leave_hook(struct walk *walk, struct unwound *stack)
{
	struct frame_registers frame = get_registers(walk);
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
	return start_cursor(walk);
}

// Adds the cursor's frame. Returns false if a caller's address is not in any code.
static bool take_frame(struct walk *walk, struct unwound *stack)
{
	uint64_t ip = get_register(walk, ARCH_DWARF_PC);
	bool is_after_signal = !walk->is_at_start && cursor_is_after_signal();
	if (is_after_signal)
		note_signal(walk, stack);
	if (hook_frames_hold(walk->space, ip))
		return leave_hook(walk, stack);
	if (stack->count && !space_find(walk->space, ip))
		return false;
	if (is_after_signal)
		walk->outside_hook = stack->count;
	// Any other is a return address, and the byte before it is in the call.
	stack->addresses[stack->count++] = walk->is_at_start || is_after_signal ? ip : ip - 1;
	return true;
}

// Moves the cursor from the stack's last frame to its caller.
static enum step_result step(struct walk *walk, struct unwound *stack)
{
	uint64_t address = stack->addresses[stack->count - 1];
	walk->last_sp = get_register(walk, ARCH_DWARF_SP);
	struct go_function function;
	bool is_go = go_steps_find_function(walk->space, address, &function);
	enum step_result stepped = is_go ? STEP_NO_ENTRY : cursor_step(walk);
	if (stepped == STEP_DONE)
		walk->is_at_start = false;
	if (stepped != STEP_NO_ENTRY)
		return stepped;

	struct frame_registers frame = get_registers(walk);
	enum step_result result = is_go ? go_steps_leave_frame(walk, &function, &frame, stack)
					: steps_leave_frame(walk, address, &frame);
	if (result != STEP_DONE)
		return result;
	// A return address in a hook's arena is looked up as it is.
	if (!hook_frames_hold(walk->space, frame.values[ARCH_DWARF_PC]))
		frame.values[ARCH_DWARF_PC]--;
	frame.is_interrupted = false;
	walk->start = frame;
	return start_cursor(walk) ? STEP_DONE : STEP_FAILED;
}

// A call through a bad pointer faults before the callee's first instruction. If the thread stands
// at such a fault, this makes the walk start at the call.
static void undo_wild_call(struct walk *walk)
{
	pid_t held = walk->snapshot->held_tid;
	uint64_t *registers = walk->start.values;
	uint64_t return_address;
	if (!held || space_find(walk->space, registers[ARCH_DWARF_PC]) ||
	    !walk_return_address(walk, &walk->start, registers[ARCH_DWARF_SP], &return_address) ||
	    !space_find(walk->space, return_address))
		return;
	registers[ARCH_DWARF_SP] = arch_sp_after_return(registers[ARCH_DWARF_SP]);
	registers[ARCH_DWARF_PC] = return_address - 1; // which is within the call
	if (ARCH_HAS_LINK_REGISTER)
		walk->start.unknown |= UINT64_C(1) << ARCH_DWARF_LINK;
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
	enum step_result result = start_cursor(&walk) ? STEP_DONE : STEP_FAILED;
	while (result == STEP_DONE && ret->count < UNWIND_DEEPEST && take_frame(&walk, ret)) {
		size_t taken = ret->count;
		if (registers)
			registers[taken - 1] = get_registers(&walk);
		result = step(&walk, ret);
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
