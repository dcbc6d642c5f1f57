// arm64: trampolines. They are entered and left by direct branches, and so need no register: x16
// and x17 may be live wherever a point is.
#include "hostd/arch/trampoline.h"

#include "hostd/arch/arm64/words.h"

#define JUMP UINT32_C(0x14000000)
#define CALL UINT32_C(0x94000000)
#define PUSH_LINK UINT32_C(0xf81f0ffe) // str x30, [sp, -16]!
#define POP_LINK UINT32_C(0xf84107fe)  // ldr x30, [sp], 16

enum {
	PUSHED_BYTES = 16
};

struct output {
	uint8_t *code;
	size_t size;
	uint64_t address;
	bool is_out_of_reach;
};

static void put(struct output *output, uint32_t word)
{
	memcpy(output->code + output->size, &word, sizeof(word));
	output->size += sizeof(word);
}

static uint64_t here(const struct output *output)
{
	return output->address + output->size;
}

static void put_branch(struct output *output, uint32_t kind, uint64_t target)
{
	uint32_t distance = bits((uint32_t)((target - here(output)) / WORD_BYTES), 0, 26);
	output->is_out_of_reach |= decode_word(kind | distance, here(output)).target != target;
	put(output, kind | distance);
}

static void skip_next_word(struct output *output)
{
	put(output, JUMP | 2);
}

static void put_hook(struct output *output, uint64_t point, uint64_t entry)
{
	put(output, PUSH_LINK);
	put_branch(output, CALL, entry);
	put(output, POP_LINK);
	skip_next_word(output);
	put(output, (uint32_t)(point - here(output)));
}

uint64_t arch_trampoline_depth(size_t distance)
{
	return distance == WORD_BYTES || distance == 2 * WORD_BYTES ? PUSHED_BYTES : 0;
}

// One movz, and three movk.
static void put_constant(struct output *output, unsigned number, uint64_t value)
{
	for (unsigned part = 0; part < 4; part++)
		put(output, (part ? 0xf2800000 : 0xd2800000) | part << 21 |
				    (uint16_t)(value >> 16 * part) << 5 | number);
}

// The register that is loaded holds the address first.
static void put_load(struct output *output, uint32_t word, uint64_t address)
{
	static const uint32_t loads[] = { 0xb9400000, 0xf9400000, 0xb9800000 }; // w, x, and ldrsw
	unsigned number = first_register(word);
	if (number == SP_OR_ZERO)
		return;
	put_constant(output, number, address);
	put(output, loads[bits(word, 30, 2)] | number << 5 | number);
}

// A branch reaches only so far. Its copy leads to a jump, past one that stands for not branching.
static void put_conditional(struct output *output, uint32_t word, uint64_t target)
{
	bool tests_bit = (word & 0x7e000000) == 0x36000000;
	uint32_t distance_mask = tests_bit ? 0x0007ffe0 : 0x00ffffe0;
	put(output, (word & ~distance_mask) | 2 << 5);
	skip_next_word(output);
	put_branch(output, JUMP, target);
}

// Returns false for an instruction that cannot be moved.
static bool put_copy(struct output *output, const struct instruction *instruction, uint32_t word)
{
	if (instruction->is_fixed || instruction->kind == INSTRUCTION_CALL ||
	    instruction->kind == INSTRUCTION_SYSTEM_CALL || instruction->kind == INSTRUCTION_TRAP)
		return false;
	if (instruction->kind == INSTRUCTION_JUMP)
		put_branch(output, JUMP, instruction->target);
	else if (instruction->kind == INSTRUCTION_BRANCH)
		put_conditional(output, word, instruction->target);
	else if (is_address_from_pc(word))
		put_constant(output, first_register(word), instruction->operand);
	else if (is_load_from_pc(word))
		put_load(output, word, instruction->operand);
	else
		put(output, word);
	return true;
}

// An indirect branch must find its landing pad.
size_t arch_kept_bytes(const uint8_t *code)
{
	return decode_word(word_at(code), 0).kind == INSTRUCTION_LANDING ? WORD_BYTES : 0;
}

static void begin_instruction(struct output *output, const struct detour *detour, size_t offset,
			      uint32_t points, uint64_t entry, struct trampoline *ret)
{
	ret->starts |= 1U << offset;
	ret->hook_at[offset] = output->size;
	if (points & 1U << offset)
		put_hook(output, detour->address + offset, entry);
	// A landing pad has run in its place. Its copy is for a thread that the tracer moves here.
	if (offset < arch_kept_bytes(detour->original))
		skip_next_word(output);
	ret->copy_at[offset] = output->size;
}

bool arch_assemble_trampoline(const struct detour *detour, uint32_t points, uint64_t address,
			      uint64_t entry, struct trampoline *ret)
{
	struct output output = { .code = ret->code, .address = address };
	ret->starts = 0;
	ret->pushed_at = 0;
	if (detour->length > DETOUR_BYTES || detour->length % WORD_BYTES ||
	    detour->address % WORD_BYTES || detour->length <= arch_kept_bytes(detour->original))
		return false;
	size_t offset = 0;
	bool flows_on = true;
	for (; flows_on && offset < detour->length; offset += WORD_BYTES) {
		uint32_t word = word_at(detour->original + offset);
		struct instruction instruction = decode_word(word, detour->address + offset);
		begin_instruction(&output, detour, offset, points, entry, ret);
		if (!put_copy(&output, &instruction, word))
			return false;
		flows_on = !instruction_ends_flow(&instruction);
	}
	if (flows_on) {
		begin_instruction(&output, detour, offset, points, entry, ret);
		put_branch(&output, JUMP, detour->address + offset);
	}
	ret->size = output.size;
	bool has_every_point = !(points & ~ret->starts);
	return has_every_point && !output.is_out_of_reach;
}

size_t arch_write_jump(uint8_t ret[ARCH_JUMP_LENGTH], uint64_t from, uint64_t to)
{
	struct output output = { .code = ret, .address = from };
	put_branch(&output, JUMP, to);
	return output.size;
}

// Any instruction has room for a whole jump, so no short one is ever chosen.
size_t arch_write_short_jump(uint8_t ret[ARCH_JUMP_LENGTH], uint64_t from, uint64_t to)
{
	return arch_write_jump(ret, from, to);
}

bool arch_short_jump_reaches(uint64_t from, uint64_t to)
{
	(void)from;
	(void)to;
	return false;
}
