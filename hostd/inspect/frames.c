// The frames of the thread that is being inspected.
#include "hostd/inspect/frames.h"

#include <dwarf.h>

#include "hostd/kernel/task.h"

// Threads stand at few different places, and finding one walks through its whole unit.
static void find_scopes(struct inspector *inspector, struct frame *frame)
{
	if (!frame->module)
		return;
	bool is_new;
	struct scopes *scopes =
		inspector_memo(inspector, sizeof(*scopes), &is_new, "scopes %jx", frame->address);
	if (is_new) {
		scopes_find(object_lines(frame->module->object), frame_pc(frame), scopes);
		inspector_keep_for_good(inspector, scopes->items);
	}
	frame->scopes = scopes->items;
	frame->scope_count = scopes->count;
}

static void add_activations(struct inspector *inspector, const struct frame *frame)
{
	size_t end = frame->scope_count;
	if (!end)
		array_push(inspector->activations, inspector->activation_count, { .frame = frame });
	for (size_t i = end; i--;) {
		if (!scope_is_function(&frame->scopes[i]))
			continue;
		array_push(inspector->activations, inspector->activation_count,
			   { frame, &frame->scopes[i], end - i });
		end = i;
	}
}

static void begin_frames(struct inspector *inspector, size_t count)
{
	inspector_sweep(inspector);
	free(inspector->frames);
	free(take_ptr(inspector->activations));
	inspector->activation_count = 0;
	inspector->frames = xcalloc(count + 1, sizeof(struct frame));
	inspector->frame_count = count;
}

static void finish_frame(struct inspector *inspector, struct frame *frame)
{
	frame->module = inspector_module_at(inspector, frame->address);
	find_scopes(inspector, frame);
	add_activations(inspector, frame);
}

void frames_of_thread(struct inspector *inspector, pid_t tid, const Wire__Snapshot *snapshot)
{
	inspector->tid = task_is_alive(inspector->space->pid, tid) ? tid : inspector->tid;
	inspector->snapshot = snapshot;
	struct unwound stack;
	cleanup_free struct frame_registers *registers =
		xrealloc(NULL, UNWIND_DEEPEST * sizeof(*registers));
	unwind_with_registers(inspector->space, snapshot, &stack, registers);

	begin_frames(inspector, stack.count);
	bool has_vectors = snapshot->vectors.len == ARCH_VECTORS * ARCH_VECTOR_BYTES;
	for (size_t i = 0; i < stack.count; i++) {
		struct frame *frame = &inspector->frames[i];
		frame->address = stack.addresses[i];
		frame->registers = registers[i];
		// Below a signal's handler, the vector registers are the handler's.
		has_vectors &= i == 0 || !frame->registers.is_interrupted;
		if (has_vectors)
			frame->vectors = snapshot->vectors.data;
		if (i + 1 < stack.count)
			frame->caller = frame + 1;
		finish_frame(inspector, frame);
	}
}

void frames_at_place(struct inspector *inspector, uint64_t address, enum frame_kind kind)
{
	inspector->snapshot = NULL;
	begin_frames(inspector, 1);
	*inspector->frames = (struct frame){ .kind = kind,
					     .address = address,
					     .registers.is_interrupted = true };
	finish_frame(inspector, inspector->frames);
}

const struct frame *frame_of_globals(struct inspector *inspector, const struct module *module)
{
	return inspector_keep(inspector, NEW(struct frame, .kind = FRAME_OF_GLOBALS,
					     .module = module, .registers.unknown = UINT64_MAX));
}

uint64_t frame_entry(const struct frame *frame)
{
	Dwarf_Addr entry = 0;
	if (!frame->scope_count || !dwarf_entrypc(frame->scopes, &entry))
		return entry;
	// Of a function in several parts, the first has the entry.
	Dwarf_Addr base, end;
	dwarf_ranges(frame->scopes, 0, &base, &entry, &end);
	return entry;
}

bool frame_is_at_entry(const struct frame *frame)
{
	return frame->scope_count && frame->registers.is_interrupted &&
	       frame_pc(frame) == frame_entry(frame);
}

static struct term argument_at_return(struct inspector *inspector, unsigned number)
{
	for (size_t i = 0; i < ARCH_ARGUMENTS; i++)
		if (arch_argument_registers[i] == number)
			return term_formula(inspector, false, "arg%zu", i);
	inspector_fail(inspector, FAULT_UNAVAILABLE,
		       "gone by the return, which has only the first six integer arguments");
	return term_integer(0);
}

// gcc names a register during a call only if it knows that the callee leaves it alone. clang goes
// on naming one that the call is free to overwrite.
static bool may_be_overwritten(const struct frame *frame, unsigned number)
{
	if (frame->registers.is_interrupted)
		return false;
	if (number < ARCH_DWARF_REGISTERS && ARCH_PRESERVED_REGISTERS >> number & 1)
		return false;
	return !frame->scope_count || !die_is_from_gcc(frame->scopes);
}

struct term frame_register(struct inspector *inspector, const struct frame *frame, unsigned number,
			   unsigned half)
{
	unsigned vector = number - ARCH_DWARF_FIRST_VECTOR;
	bool is_vector = vector < ARCH_VECTORS;
	bool is_general = number < ARCH_DWARF_REGISTERS;
	if (frame->kind == FRAME_AT_RETURN)
		return argument_at_return(inspector, number);
	if (frame->kind == FRAME_AT_HIT && is_general)
		return term_formula(inspector, false, "register(%u)", number);
	if (frame->kind == FRAME_AT_HIT && is_vector)
		return term_formula(inspector, false, "vector(%u)", 2 * vector + half);

	int64_t value = 0;
	if (may_be_overwritten(frame, number)) {
		inspector_fail(inspector, FAULT_UNAVAILABLE, "optimized out");
		return term_integer(value);
	}
	if (is_vector && frame->vectors)
		memcpy(&value, frame->vectors + vector * ARCH_VECTOR_BYTES + half * sizeof(value),
		       sizeof(value));
	else if (is_general && !(frame->registers.unknown & UINT64_C(1) << number))
		value = (int64_t)frame->registers.values[number];
	else if (inspector->snapshot && inspector->snapshot->unknown)
		inspector_fail(inspector, FAULT_UNAVAILABLE,
			       "in a register, which cannot be read without a stop");
	else if (frame->registers.is_interrupted)
		inspector_fail(inspector, FAULT_UNAVAILABLE, "in a register that cannot be read");
	else
		inspector_fail(inspector, FAULT_UNAVAILABLE, "optimized out");
	return term_integer(value);
}
