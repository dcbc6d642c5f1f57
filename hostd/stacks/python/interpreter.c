// Finds a process's CPython interpreter.
#include "hostd/stacks/python/interpreter.h"

#include <dwarf.h>

#include "hostd/kernel/memory.h"
#include "hostd/kernel/task.h"
#include "hostd/stacks/python/layouts.h"
#include "hostd/stacks/python/names.h"

enum {
	MOST_LOOP_PARTS = 16
};

static void python_free(struct python *python)
{
	python_forget_names(python);
	free(python->loop);
	free(python);
}

// At the target of a tail call, the stack has nothing but the return address.
static bool is_within_frame(struct object *object, uint64_t address)
{
	cleanup_free Dwarf_Frame *rules = object_frame_rules(object, address);
	Dwarf_Op *frame_address;
	size_t count;
	if (!rules || dwarf_frame_cfa(rules, &frame_address, &count) || count != 1)
		return false;
	return frame_address->atom != DW_OP_bregx || frame_address->number != ARCH_DWARF_SP ||
	       frame_address->number2 != arch_sp_after_return(0);
}

static void add_loop_part(struct python *python, uint64_t address)
{
	struct code_range part;
	if (python->loop_parts < MOST_LOOP_PARTS &&
	    ehframe_function_range(&python->object->frames, address, &part.begin, &part.end))
		array_push(python->loop, python->loop_parts, part);
}

// The compiler moves rare paths into parts of their own, which have no names once stripped. Each
// has its own unwind entry, and is jumped to with the loop's frame on the stack.
static void find_loop(struct python *python, struct object *object)
{
	python->loop_parts = 0;
	add_loop_part(python, object->cpython.loop);
	pthread_mutex_lock(&object->lock);
	for (size_t i = 0; i < python->loop_parts; i++) {
		struct instruction instruction;
		for (uint64_t address = python->loop[i].begin;
		     address < python->loop[i].end &&
		     ehframe_decode(&object->frames, address, &instruction);
		     address = instruction_end(&instruction)) {
			bool jumps = instruction.kind == INSTRUCTION_JUMP ||
				     instruction.kind == INSTRUCTION_BRANCH;
			if (jumps &&
			    !python_is_in_loop(python, python->bias + instruction.target) &&
			    is_within_frame(object, instruction.target))
				add_loop_part(python, instruction.target);
		}
	}
	pthread_mutex_unlock(&object->lock);
}

static uint64_t peek(pid_t tid, uint64_t address)
{
	uint64_t word = 0;
	memory_read(tid, address, &word, sizeof(word));
	return word;
}

// Fails if the first thread state does not point back to its interpreter.
static struct error *check_threads(pid_t tid, const struct python_layout *layout, bool *is_live)
{
	uint64_t interpreter = peek(tid, layout->interpreters);
	uint64_t thread = interpreter ? peek(tid, interpreter + layout->interpreter_threads) : 0;
	*is_live = thread && peek(tid, thread + layout->thread_interpreter) == interpreter;
	if (thread && !*is_live && thread == peek(tid, interpreter + layout->interpreter_threads))
		return error_new("its threads are laid out otherwise than in other builds of 3.%u",
				 layout->minor);
	return NULL;
}

// A process may map a second libpython, or a page of its own file once more.
static void choose_interpreter(struct space *space, struct python *python)
{
	const struct region *chosen = NULL;
	struct python_layout layout = { 0 };
	cleanup_error struct error *first_failure = NULL;
	size_t candidates = 0;
	bool is_live = false;
	pid_t tid = 0;
	array_each(region, space->regions, space->count) {
		if (!region->object->cpython.has_interpreter || is_live)
			continue;
		tid = tid ?: task_find_alive(space->pid);
		if (!tid) // the process has ended, and its last stacks need what was known
			return;
		struct python_layout found;
		struct error *err = python_layout_find(tid, region, &found);
		if (!err)
			err = check_threads(tid, &found, &is_live);
		if (!err && (!chosen || is_live)) {
			chosen = region;
			layout = found;
		}
		candidates += !err;
		first_failure = error_first(
			take_ptr(first_failure),
			error_wrap(err, "%s gets only native frames", region->object->path));
	}
	if (!chosen && first_failure && task_is_alive(space->pid, tid))
		warnings_add(&space->objects->warnings, "%s", first_failure->message);
	python->review_at = candidates > 1 && !is_live ? clock_now() + SLICE : NEVER;
	python->layout = layout;
	if (!chosen || (chosen->object == python->object && chosen->bias == python->bias))
		return;
	python->object = chosen->object;
	python->bias = chosen->bias;
	python_forget_names(python);
	find_loop(python, chosen->object);
}

struct python *python_of(struct space *space)
{
	if (!space->python) {
		space->python = NEW(struct python, .review_at = 0);
		space->free_python = python_free;
	}
	struct python *python = space->python;
	if (python->seen_changes != space->changes ||
	    (python->review_at != NEVER && clock_now() >= python->review_at)) {
		python->seen_changes = space->changes;
		choose_interpreter(space, python);
	}
	return python->layout.interpreters ? python : NULL;
}

ProtobufCBinaryData python_layout_bytes(struct space *space)
{
	struct python *python = python_of(space);
	if (!python)
		return (ProtobufCBinaryData){ 0 };
	return (ProtobufCBinaryData){ sizeof(python->layout), (uint8_t *)&python->layout };
}

bool python_is_in_loop(const struct python *python, uint64_t address)
{
	array_each(part, python->loop, python->loop_parts)
		if (address - python->bias >= part->begin && address - python->bias < part->end)
			return true;
	return false;
}

// The main interpreter's GIL has the only futexes within _PyRuntime. Python's other locks lie on
// the heap, or park a thread on its own stack.
bool python_is_gil(const struct python *python, uint64_t futex)
{
	const struct cpython_symbols *symbols = &python->object->cpython;
	return futex - python->bias - symbols->runtime < symbols->runtime_size;
}
