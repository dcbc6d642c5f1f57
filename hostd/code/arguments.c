// Follows copies of a function's arguments through its machine code: a forward data-flow analysis.
#include "hostd/code/arguments.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "hostd/arch/effect.h"
#include "hostd/arch/instruction.h"

enum {
	MOST_INSTRUCTIONS = 50000,
	MOST_SLOTS = 24,
	WORD = sizeof(uint64_t),
};

// What a register or a slot on the stack is known to hold.
struct content {
	enum {
		CONTENT_UNKNOWN,
		CONTENT_ARGUMENT,
		CONTENT_LOW_HALF, // of an argument
		CONTENT_STACK_ADDRESS,
		CONTENT_CONSTANT, // in the low half
	} kind;
	// The argument's index, the distance from the stack pointer at the entry, or the constant.
	int32_t value;
};

struct slot {
	int32_t offset; // from the stack pointer at the entry
	struct content content;
};

struct state {
	struct content registers[ARCH_DWARF_REGISTERS];
	struct slot slots[MOST_SLOTS];
	size_t slot_count;
};

// An instruction that has been reached, with what holds before it on all paths so far.
struct point {
	uint64_t address;
	struct state state;
	UT_hash_handle hh;
};

struct analysis {
	const struct ehframe *file;
	struct point *points;
	uint64_t *pending;
	size_t pending_count;
	// Slots whose addresses the function takes. Any call may change them.
	int32_t *escaped;
	size_t escaped_count;
	uint64_t return_address;
	const struct point *call;
	const struct point *indirect_jump; // the last that was seen
	bool has_failed;
};

static bool is_argument(struct content content)
{
	return content.kind == CONTENT_ARGUMENT || content.kind == CONTENT_LOW_HALF;
}

static struct content meet(struct content a, struct content b)
{
	if (a.value == b.value && a.kind == b.kind)
		return a;
	if (a.value == b.value && is_argument(a) && is_argument(b))
		return (struct content){ CONTENT_LOW_HALF, a.value };
	return (struct content){ 0 };
}

static struct content slot_content(const struct state *state, int32_t offset)
{
	array_each(slot, state->slots, state->slot_count)
		if (slot->offset == offset)
			return slot->content;
	return (struct content){ 0 };
}

// Keeps only what holds in both states, and returns whether that is less than before.
static bool merge(struct state *into, const struct state *other)
{
	struct state merged = { 0 };
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		merged.registers[i] = meet(into->registers[i], other->registers[i]);
	array_each(slot, into->slots, into->slot_count) {
		struct content content = meet(slot->content, slot_content(other, slot->offset));
		if (content.kind)
			merged.slots[merged.slot_count++] = (struct slot){ slot->offset, content };
	}
	bool has_changed =
		merged.slot_count != into->slot_count ||
		memcmp(merged.registers, into->registers, sizeof(merged.registers)) != 0 ||
		memcmp(merged.slots, into->slots, merged.slot_count * sizeof(struct slot)) != 0;
	*into = merged;
	return has_changed;
}

static struct point *find_point(const struct analysis *analysis, uint64_t address)
{
	struct point *point;
	HASH_FIND(hh, analysis->points, &address, sizeof(address), point);
	return point;
}

static void reach(struct analysis *analysis, uint64_t address, const struct state *state)
{
	struct point *point = find_point(analysis, address);
	if (point && !merge(&point->state, state))
		return;
	if (!point) {
		point = NEW(struct point, .address = address, .state = *state);
		HASH_ADD(hh, analysis->points, address, sizeof(address), point);
		analysis->has_failed |= HASH_COUNT(analysis->points) > MOST_INSTRUCTIONS;
	}
	array_push(analysis->pending, analysis->pending_count, address);
}

// Returns the address of an operand in memory, if it is on the stack.
static struct content address_of(const struct state *state, const struct effect_operand *operand)
{
	struct content base = state->registers[operand->number];
	if (operand->kind != OPERAND_MEMORY || base.kind != CONTENT_STACK_ADDRESS)
		return (struct content){ 0 };
	return (struct content){ CONTENT_STACK_ADDRESS, (int32_t)(base.value + operand->offset) };
}

static struct content load(const struct state *state, const struct effect_operand *source,
			   unsigned size)
{
	struct content content = { 0 };
	struct content address = address_of(state, source);
	if (source->kind == OPERAND_REGISTER)
		content = state->registers[source->number];
	else if (address.kind)
		content = slot_content(state, address.value);
	if (size == WORD || (size == WORD / 2 && content.kind == CONTENT_CONSTANT))
		return content;
	if (size == WORD / 2 && is_argument(content))
		return (struct content){ CONTENT_LOW_HALF, content.value };
	return (struct content){ 0 };
}

static bool has_escaped(const struct analysis *analysis, int32_t offset)
{
	array_each(escaped, analysis->escaped, analysis->escaped_count)
		if (*escaped == offset)
			return true;
	return false;
}

static void store(const struct analysis *analysis, struct state *state,
		  const struct effect_operand *target, struct content content, unsigned size)
{
	if (target->kind == OPERAND_REGISTER)
		state->registers[target->number] = content;
	struct content address = address_of(state, target);
	// Without a known stack pointer, a store through it could reach any slot.
	if (target->kind == OPERAND_MEMORY && target->number == ARCH_DWARF_SP && !address.kind)
		state->slot_count = 0;
	if (!address.kind)
		return;
	for (size_t i = state->slot_count; i--;) {
		struct slot *slot = &state->slots[i];
		int64_t end =
			slot->offset + (slot->content.kind == CONTENT_ARGUMENT ? WORD : WORD / 2);
		if (slot->offset < address.value + (int64_t)size && address.value < end)
			array_remove(state->slots, state->slot_count, i);
	}
	if (is_argument(content) && state->slot_count < MOST_SLOTS &&
	    !has_escaped(analysis, address.value))
		state->slots[state->slot_count++] = (struct slot){ address.value, content };
}

static void apply(struct analysis *analysis, const struct effect *effect, struct state *state)
{
	const struct effect_operand top = { OPERAND_MEMORY, ARCH_DWARF_SP, 0 };
	struct content *sp = &state->registers[ARCH_DWARF_SP];
	struct content content = { 0 };
	switch (effect->kind) {
	case EFFECT_COPY:
		content = load(state, &effect->source, effect->size);
		break;
	case EFFECT_CONSTANT:
		content = (struct content){ CONTENT_CONSTANT, effect->constant };
		break;
	case EFFECT_ADDRESS:
		if (effect->size == WORD)
			content = address_of(state, &effect->source);
		break;
	case EFFECT_PUSH:
		content = load(state, &effect->source, WORD);
		sp->value -= sp->kind ? WORD : 0;
		store(analysis, state, &top, content, WORD);
		return;
	case EFFECT_POP:
		content = load(state, &top, WORD);
		sp->value += sp->kind ? WORD : 0;
		break;
	default:
		break;
	}
	bool is_to_sp =
		effect->target.kind == OPERAND_REGISTER && effect->target.number == ARCH_DWARF_SP;
	if (content.kind == CONTENT_STACK_ADDRESS && !is_to_sp &&
	    !has_escaped(analysis, content.value))
		array_push(analysis->escaped, analysis->escaped_count, content.value);
	store(analysis, state, &effect->target, content, effect->size);
	for (size_t i = 0; i < ARCH_DWARF_REGISTERS; i++)
		if (effect->clobbered >> i & 1)
			state->registers[i] = (struct content){ 0 };
}

static bool decode(const struct analysis *analysis, uint64_t address,
		   struct instruction *instruction, struct effect effects[MOST_EFFECTS])
{
	uint8_t code[ARCH_LONGEST_INSTRUCTION];
	return ehframe_read(analysis->file, address, code, sizeof(code)) &&
	       arch_decode(code, sizeof(code), address, instruction) &&
	       arch_effect(code, sizeof(code), effects);
}

static bool is_in_same_function(const struct ehframe *file, uint64_t a, uint64_t b)
{
	uint64_t start, end;
	return ehframe_function_range(file, a, &start, &end) && b >= start && b < end;
}

static void step(struct analysis *analysis, const struct point *point)
{
	struct instruction instruction;
	struct effect effects[MOST_EFFECTS];
	if (!decode(analysis, point->address, &instruction, effects)) {
		analysis->has_failed = true;
		return;
	}
	struct state after = point->state;
	array_each(effect, effects, MOST_EFFECTS)
		apply(analysis, effect, &after);
	uint64_t next = instruction_end(&instruction);
	bool is_call = instruction.kind == INSTRUCTION_CALL;
	if (is_call && next == analysis->return_address)
		analysis->call = point;
	// Only a jump from within a frame can be that of a switch. Others leave the function.
	if (instruction.kind == INSTRUCTION_INDIRECT_JUMP && after.registers[ARCH_DWARF_SP].value)
		analysis->indirect_jump = point;
	if (instruction.target && !is_call)
		reach(analysis, instruction.target, &after);
	// A call that does not return may be the function's last instruction.
	if (!instruction_ends_flow(&instruction) &&
	    (!is_call || is_in_same_function(analysis->file, point->address, next)))
		reach(analysis, next, &after);
}

// The cases of a switch are not known, so any code that nothing else reaches is taken for one.
static void reach_cases(struct analysis *analysis, const struct point *jump)
{
	uint64_t address, end;
	struct instruction instruction;
	struct effect effects[MOST_EFFECTS];
	if (!ehframe_function_range(analysis->file, jump->address, &address, &end))
		analysis->has_failed = true;
	for (bool begins_block = false; !analysis->has_failed && address < end;) {
		analysis->has_failed = !decode(analysis, address, &instruction, effects);
		if (analysis->has_failed)
			break;
		if (instruction.kind == INSTRUCTION_PADDING) {
			address += instruction.length;
			continue;
		}
		if (begins_block && !find_point(analysis, address))
			reach(analysis, address, &jump->state);
		begins_block = instruction_ends_flow(&instruction);
		address += instruction.length;
	}
}

static struct state state_at_entry(void)
{
	struct state state = { .registers[ARCH_DWARF_SP].kind = CONTENT_STACK_ADDRESS };
	for (int32_t i = 0; i < ARGUMENTS_FOLLOWED; i++) {
		struct content argument = { CONTENT_ARGUMENT, i };
		if (i < ARCH_REGISTER_ARGUMENTS)
			state.registers[arch_argument_registers[i]] = argument;
		else
			state.slots[state.slot_count++] =
				(struct slot){ (int32_t)arch_sp_after_return(0) +
						       WORD * (i - ARCH_REGISTER_ARGUMENTS),
					       argument };
	}
	return state;
}

static void analyse(struct analysis *analysis, uint64_t entry)
{
	hash_free(analysis->points, free);
	analysis->call = NULL;
	struct state first = state_at_entry();
	reach(analysis, entry, &first);
	while (analysis->pending_count && !analysis->has_failed) {
		step(analysis, find_point(analysis, analysis->pending[--analysis->pending_count]));
		if (!analysis->pending_count && analysis->indirect_jump)
			reach_cases(analysis, take_ptr(analysis->indirect_jump));
	}
}

static void add_copy(struct argument_copies *copies, struct content content,
		     struct argument_copy place)
{
	place.index = content.value;
	place.is_whole = content.kind == CONTENT_ARGUMENT;
	if (is_argument(content))
		copies->items[copies->count++] = place;
}

void arguments_find(const struct ehframe *file, uint64_t entry, uint64_t return_address,
		    struct argument_copies *ret)
{
	_Static_assert(ARCH_DWARF_REGISTERS + MOST_SLOTS <= ARGUMENTS_MOST_COPIES,
		       "all copies fit");
	struct analysis analysis = { .file = file, .return_address = return_address };
	// The first pass finds the slots that escape, which the second then avoids from the start.
	analyse(&analysis, entry);
	analyse(&analysis, entry);

	*ret = (struct argument_copies){ 0 };
	const struct state *state =
		analysis.call && !analysis.has_failed ? &analysis.call->state : NULL;
	for (unsigned i = 0; state && i < ARCH_DWARF_REGISTERS; i++)
		if (ARCH_PRESERVED_REGISTERS >> i & 1)
			add_copy(ret, state->registers[i], (struct argument_copy){ .number = i });
	const struct content *sp = state ? &state->registers[ARCH_DWARF_SP] : NULL;
	for (size_t i = 0; sp && sp->kind == CONTENT_STACK_ADDRESS && i < state->slot_count; i++) {
		int64_t offset = state->slots[i].offset - sp->value;
		// A slot below the stack pointer has been given up.
		if (offset >= 0)
			add_copy(ret, state->slots[i].content,
				 (struct argument_copy){ .is_on_stack = true, .offset = offset });
	}
	// Code that calls without having made a frame is a function's cold part, with many ways in.
	bool has_one_entry = sp && sp->kind == CONTENT_STACK_ADDRESS && sp->value;
	for (size_t i = 0; has_one_entry && i < ARCH_ARGUMENTS; i++) {
		struct content content = state->registers[arch_argument_registers[i]];
		ret->passed[i] =
			(struct passed_constant){ content.kind == CONTENT_CONSTANT, content.value };
	}
	hash_free(analysis.points, free);
	free(analysis.pending);
	free(analysis.escaped);
}
