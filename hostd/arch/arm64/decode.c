// arm64: the kind of an instruction, by the encodings of Arm's reference manual.
#include "hostd/arch/arm64/words.h"
#include "hostd/arch/runtime.h"

enum {
	FIRST_PRESERVED = 19,
	CALL_NUMBER_REGISTER = 8,
	// Linkers and tail calls jump through these two.
	FIRST_VENEER_REGISTER = 16,
	SECOND_VENEER_REGISTER = 17,
};

static uint64_t relative(uint64_t address, uint32_t word, unsigned lowest, unsigned count)
{
	return address + (uint64_t)signed_bits(word, lowest, count) * WORD_BYTES;
}

static uint16_t register_condition(uint32_t word, unsigned kind, unsigned bit)
{
	return kind | bit << 6 | first_register(word) << 1 | bits(word, 24, 1);
}

static bool decode_direct_branch(uint32_t word, struct instruction *ret)
{
	if ((word & 0x7c000000) == 0x14000000) { // b, bl
		ret->kind = bits(word, 31, 1) ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
		ret->target = relative(ret->address, word, 0, 26);
		return true;
	}
	if ((word & 0xff000000) == 0x54000000) { // b.cond
		ret->condition = bits(word, 0, 4);
		ret->target = relative(ret->address, word, 5, 19);
	} else if ((word & 0x7e000000) == 0x34000000) { // cbz, cbnz
		ret->condition =
			register_condition(word, CONDITION_COMPARES, bits(word, 31, 1) ? 63 : 31);
		ret->target = relative(ret->address, word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { // tbz, tbnz
		unsigned bit = bits(word, 31, 1) << 5 | bits(word, 19, 5);
		ret->condition = register_condition(word, CONDITION_TESTS_BIT, bit);
		ret->target = relative(ret->address, word, 5, 14);
	} else {
		return false;
	}
	ret->kind = INSTRUCTION_BRANCH;
	return true;
}

// br, blr and ret, with or without authentication.
static void decode_register_branch(uint32_t word, struct instruction *ret)
{
	static const enum instruction_kind kinds[] = { INSTRUCTION_INDIRECT_JUMP, INSTRUCTION_CALL,
						       INSTRUCTION_RETURN };
	unsigned operation = bits(word, 21, 3);
	ret->kind = operation < 3 ? kinds[operation] : INSTRUCTION_TRAP;
	ret->is_tail_call = ret->kind == INSTRUCTION_INDIRECT_JUMP &&
			    (base_register(word) == FIRST_VENEER_REGISTER ||
			     base_register(word) == SECOND_VENEER_REGISTER);
}

static enum instruction_kind classify_hint(uint32_t word)
{
	switch (bits(word, 5, 7)) {
	case 0:
		return INSTRUCTION_NOP;
	case 25: // paciasp and pacibsp, which serve as landing pads too
	case 27:
	case 32: // bti, bti c, bti j, bti jc
	case 34:
	case 36:
	case 38:
		return INSTRUCTION_LANDING;
	case 29: // autiasp, autibsp
	case 31:
		return INSTRUCTION_CLOSE_FRAME;
	default:
		return INSTRUCTION_PLAIN;
	}
}

static enum instruction_kind classify_stack_use(uint32_t word)
{
	bool is_of_64_bits = (word & 0xfe000000) == 0xa8000000 || (word & 0xfe800000) == 0xf8000000;
	bool is_addition = (word & 0xff800000) == 0x91000000;
	bool is_subtraction = (word & 0xff800000) == 0xd1000000;
	unsigned first = first_register(word);
	if (base_register(word) != SP_OR_ZERO)
		return INSTRUCTION_PLAIN;
	if (is_of_64_bits && first >= FIRST_PRESERVED && first != SP_OR_ZERO)
		return bits(word, 22, 1) ? INSTRUCTION_RESTORE : INSTRUCTION_SAVE;
	if ((is_subtraction && first == SP_OR_ZERO) ||
	    (is_addition && first == ARCH_DWARF_FRAME_POINTER))
		return INSTRUCTION_OPEN_FRAME;
	return is_addition && first == SP_OR_ZERO ? INSTRUCTION_CLOSE_FRAME : INSTRUCTION_PLAIN;
}

static uint64_t address_from_pc(uint32_t word, uint64_t address)
{
	uint64_t distance = (uint64_t)signed_bits(word, 5, 19) << 2 | bits(word, 29, 2);
	bool is_of_page = bits(word, 31, 1);
	return is_of_page ? (address & ~UINT64_C(0xfff)) + (distance << 12) : address + distance;
}

static void decode_other(uint32_t word, struct instruction *ret)
{
	if (is_address_from_pc(word)) {
		ret->operand = address_from_pc(word, ret->address);
		ret->use = bits(word, 31, 1) ? USE_PAGE : USE_ADDRESS;
	} else if (is_load_from_pc(word)) {
		ret->operand = relative(ret->address, word, 5, 19);
		// Moved, a load of a vector register or a prefetch would need a register to spare.
		ret->is_fixed = bits(word, 26, 1) || bits(word, 30, 2) == 3;
	} else if ((word & 0x7fe00000) == 0x52800000) { // movz, without a shift
		ret->absolute = bits(word, 5, 16);
		if (first_register(word) == CALL_NUMBER_REGISTER)
			ret->call_number = (int32_t)ret->absolute;
	} else {
		ret->kind = classify_stack_use(word);
	}
}

bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *ret)
{
	if (size < WORD_BYTES || address % WORD_BYTES)
		return false;
	uint32_t word = word_at(code);
	*ret = (struct instruction){ .address = address, .length = WORD_BYTES, .call_number = -1 };
	if (!word)
		ret->kind = INSTRUCTION_PADDING;
	else if ((word & 0xffe0001f) == SYSTEM_CALL)
		ret->kind = INSTRUCTION_SYSTEM_CALL;
	else if (word <= UINT16_MAX || (word & 0xff000000) == 0xd4000000) // udf, brk, hlt
		ret->kind = INSTRUCTION_TRAP;
	else if ((word & 0xfffff01f) == NOP)
		ret->kind = classify_hint(word);
	else if ((word & 0xfe000000) == 0xd6000000)
		decode_register_branch(word, ret);
	else if (!decode_direct_branch(word, ret))
		decode_other(word, ret);
	return true;
}

uint64_t arch_possible_far_target(const uint8_t *code, size_t size, uint64_t address)
{
	struct instruction instruction = { .address = address };
	if (size >= WORD_BYTES && address % WORD_BYTES == 0)
		decode_direct_branch(word_at(code), &instruction);
	return instruction.target;
}

uint64_t arch_possible_short_target(const uint8_t *code, size_t size, uint64_t address)
{
	return arch_possible_far_target(code, size, address);
}

// An entry is: perhaps bti c; adrp x16, PAGE; ldr x17, [x16, OFFSET]; and then a jump through x17.
uint64_t arch_linkage_slot(const uint8_t code[LINKAGE_BYTES], uint64_t address)
{
	size_t at =
		decode_word(word_at(code), address).kind == INSTRUCTION_LANDING ? WORD_BYTES : 0;
	uint32_t page = word_at(code + at);
	uint32_t load = word_at(code + at + WORD_BYTES);
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	return address_from_pc(page, address + at) + bits(load, 10, 12) * sizeof(uint64_t);
}

// The store of a pair comes before any other exclusive load, and before any call or jump.
bool arch_is_within_atomic(const uint8_t *code, size_t size)
{
	for (size_t i = 0; i < LONGEST_ATOMIC && (i + 1) * WORD_BYTES <= size; i++) {
		uint32_t word = word_at(code + i * WORD_BYTES);
		struct instruction instruction = decode_word(word, 0);
		if (is_exclusive(word))
			return is_exclusive_store(word);
		if (instruction_ends_flow(&instruction) || instruction.kind == INSTRUCTION_CALL)
			return false;
	}
	return false;
}
