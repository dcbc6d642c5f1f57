// Decodes a function, and follows its flow of control.
#include "hostd/code/function.h"

#include "hostd/symbols/markers.h"

enum {
	LARGEST_FUNCTION = 4 << 20,
	MOST_PADDING = 64,
	LONGEST_TABLE = 4096,
	LONGEST_INSTRUCTION = 16,
};

bool function_bounds(struct object *object, uint64_t address, uint64_t *start, uint64_t *end)
{
	if (ehframe_function_range(&object->frames, address, start, end))
		return true;
	const struct symbol *symbol = symtab_at(object_symtab(object), &object->frames, address);
	if (!symbol || !symbol->size)
		return false;
	*start = symbol->address;
	*end = symbol->address + symbol->size;
	return true;
}

static int compare_step(const void *key, const void *item)
{
	return COMPARE(*(const uint64_t *)key, ((const struct step *)item)->instruction.address);
}

struct step *function_step_at(const struct function_code *code, uint64_t address)
{
	if (!code->count)
		return NULL;
	return bsearch(&address, code->steps, code->count, sizeof(struct step), compare_step);
}

static void decode_body(struct object *object, struct function_code *code)
{
	uint64_t address = code->start;
	struct instruction instruction;
	while (address < code->end && ehframe_decode(&object->frames, address, &instruction)) {
		size_t size;
		const uint8_t *bytes = ehframe_bytes(&object->frames, address, &size);
		instruction.is_fixed |= arch_is_within_atomic(bytes, MIN(size, ATOMIC_BYTES));
		bool is_data = object_has_data_at(object, address);
		if (is_data) // control never runs on through it
			instruction = (struct instruction){ .address = address,
							    .kind = INSTRUCTION_TRAP,
							    .length = instruction.length };
		array_push(code->steps, code->count,
			   { .instruction = instruction, .is_data = is_data });
		address = instruction_end(&instruction);
		if (code->end - code->start > LARGEST_FUNCTION)
			break;
	}
	code->is_obscure = address != code->end;
}

static bool is_filler(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_PADDING || instruction->kind == INSTRUCTION_NOP;
}

// Assembly may run on from one function into the next, through what looks like padding.
static void decode_trailing_padding(struct object *object, struct function_code *code)
{
	size_t last = code->count - 1;
	while (last && is_filler(&code->steps[last].instruction))
		last--;
	if (!instruction_ends_flow(&code->steps[last].instruction))
		return;
	uint64_t address = code->end;
	uint64_t start, end;
	struct instruction instruction;
	while (address - code->end < MOST_PADDING &&
	       ehframe_decode(&object->frames, address, &instruction) && is_filler(&instruction) &&
	       !function_bounds(object, address, &start, &end) &&
	       !function_bounds(object, instruction_end(&instruction) - 1, &start, &end)) {
		array_push(code->steps, code->count, { .instruction = instruction });
		address = instruction_end(&instruction);
	}
}

static bool is_within(const struct function_code *code, uint64_t address)
{
	return address >= code->start && address < code->end;
}

// A jump into the middle of an instruction shows that the decoding is not the only one.
static void mark_leader(struct function_code *code, uint64_t address)
{
	struct step *step = function_step_at(code, address);
	if (step)
		step->is_leader = true;
	else if (is_within(code, address))
		code->is_obscure = true;
}

// A table's entries are addresses, or in position-independent code distances from the table.
// Returns whether the address holds one.
static bool read_table(const struct object *object, struct function_code *code, uint64_t table,
		       bool is_absolute)
{
	size_t count = 0;
	for (; count < LONGEST_TABLE; count++) {
		uint64_t target = 0;
		int32_t distance = 0;
		if (is_absolute)
			ehframe_read(&object->frames, table + count * sizeof(target), &target,
				     sizeof(target));
		else if (ehframe_read(&object->frames, table + count * sizeof(distance), &distance,
				      sizeof(distance)))
			target = table + distance;
		struct step *step = function_step_at(code, target);
		uint64_t start, end;
		if (step)
			step->is_leader = true;
		else if (!ehframe_function_range(&object->frames, target, &start, &end))
			break; // not even a case in the function's cold part
	}
	return count > 0;
}

static bool has_kind(const struct function_code *code, enum instruction_kind kind)
{
	array_each(step, code->steps, code->count)
		if (step->instruction.kind == kind)
			return true;
	return false;
}

static void follow_references(const struct object *object, struct function_code *code)
{
	bool is_fixed = ((const Elf64_Ehdr *)object->frames.file)->e_type == ET_EXEC;
	bool jumps_indirectly = has_kind(code, INSTRUCTION_INDIRECT_JUMP);
	array_each(step, code->steps, code->count) {
		const struct instruction *instruction = &step->instruction;
		uint64_t data = instruction->operand;
		if (!data && is_fixed)
			data = instruction->absolute;
		if (instruction->target)
			mark_leader(code, instruction->target);
		const struct step *referred = function_step_at(code, data);
		if (instruction->use == USE_PAGE || (referred && referred->is_data))
			continue;
		// Such a table has distances from a place in the code, and any step may be a case.
		if (instruction->use == USE_ADDRESS && jumps_indirectly && referred)
			code->has_tables = true;
		else if (data != code->start && is_within(code, data))
			code->is_obscure = true;
		else if (data && jumps_indirectly)
			code->has_tables |= read_table(object, code, data, !instruction->operand);
	}
}

// After a jump or a return, the first instruction that is not padding is reached from elsewhere, as
// a handler of exceptions is. After a call, the next one is reached by the return.
static void find_padding(struct function_code *code)
{
	bool is_cut_off = false;
	bool follows_call = false;
	array_each(step, code->steps, code->count) {
		const struct instruction *instruction = &step->instruction;
		bool is_outside = instruction->address >= code->end;
		step->is_padding = is_cut_off && !step->is_leader &&
				   (instruction->kind == INSTRUCTION_PADDING || is_outside);
		if (step->is_padding)
			continue;
		step->is_leader |= is_cut_off || follows_call;
		is_cut_off = instruction_ends_flow(instruction);
		follows_call = instruction->kind == INSTRUCTION_CALL ||
			       instruction->kind == INSTRUCTION_SYSTEM_CALL;
	}
}

static void mark_reached(struct function_code *code)
{
	cleanup_free size_t *waiting = NULL;
	size_t waiting_count = 0;
	array_push(waiting, waiting_count, 0);
	while (waiting_count) {
		for (size_t i = waiting[--waiting_count];
		     i < code->count && !code->steps[i].is_reached; i++) {
			const struct instruction *instruction = &code->steps[i].instruction;
			code->steps[i].is_reached = true;
			const struct step *target = function_step_at(code, instruction->target);
			if (target)
				array_push(waiting, waiting_count, target - code->steps);
			if (instruction_ends_flow(instruction))
				break;
		}
	}
}

// Other tools set their traps at symbols and markers.
static void mark_named_places(struct object *object, struct function_code *code)
{
	const struct symtab *table = object_symtab(object);
	array_each(step, code->steps, code->count) {
		uint64_t address = step->instruction.address;
		const struct symbol *symbol = symtab_at(table, &object->frames, address);
		step->is_leader |= symbol && symbol->address == address;
	}
	if (!has_kind(code, INSTRUCTION_NOP))
		return;
	cleanup_free struct marker *markers = NULL;
	size_t count = markers_read(object->elf, &markers);
	array_each(marker, markers, count) {
		struct step *step = function_step_at(code, marker->address);
		if (step)
			step->is_marker = true;
	}
}

void function_read(struct object *object, uint64_t start, uint64_t end, struct function_code *ret)
{
	*ret = (struct function_code){ .start = start, .end = end };
	decode_body(object, ret);
	if (ret->is_obscure || !ret->count)
		return;
	decode_trailing_padding(object, ret);
	follow_references(object, ret);
	mark_named_places(object, ret);
	find_padding(ret);
	mark_reached(ret);
	// Code that only the function's cold part, a table or an exception leads to is not reached
	// above. In a function that can have none of those, such bytes may be data.
	bool jumps_out = false;
	array_each(step, ret->steps, ret->count)
		jumps_out |= step->is_reached && step->instruction.target &&
			     !is_within(ret, step->instruction.target);
	ret->has_hidden_code = jumps_out || ret->has_tables || has_kind(ret, INSTRUCTION_CALL);
}

bool function_is_table_jump(const struct function_code *code, const struct step *step)
{
	if (!code->has_tables || step->instruction.operand || step->instruction.is_tail_call ||
	    step == code->steps)
		return false;
	enum instruction_kind before = step[-1].instruction.kind;
	return before != INSTRUCTION_RESTORE && before != INSTRUCTION_CLOSE_FRAME;
}

bool function_is_code(const struct function_code *code, const struct step *step)
{
	if (step->is_data)
		return false;
	if (code->is_obscure)
		return step == code->steps;
	return !step->is_padding && (step->is_reached || code->has_hidden_code);
}
