// arm64: what an instruction does to the general registers and to memory.
#include "hostd/arch/arm64/words.h"
#include "hostd/arch/effect.h"

enum {
	WIDEST_STORE = 64,
	WIDEST_SVE_REACH = 1 << 16, // on either side of its base
};

// For a field in which 31 is the zero register.
static struct effect_operand general(unsigned number)
{
	return (struct effect_operand){ number == SP_OR_ZERO ? OPERAND_OTHER : OPERAND_REGISTER,
					number, 0 };
}

static struct effect_operand general_or_sp(unsigned number)
{
	return (struct effect_operand){ OPERAND_REGISTER, number, 0 };
}

static struct effect_operand memory(uint32_t word, int64_t offset)
{
	return (struct effect_operand){ OPERAND_MEMORY, base_register(word), offset };
}

static uint64_t bit_of(unsigned number)
{
	return number == SP_OR_ZERO ? 0 : UINT64_C(1) << number;
}

static unsigned operand_size(uint32_t word)
{
	return bits(word, 31, 1) ? 8 : 4;
}

static void describe_with_immediate(uint32_t word, struct effect *ret)
{
	ret->size = operand_size(word);
	ret->target = general(first_register(word));
	if ((word & 0x3f800000) == 0x11000000) { // add and sub, which leave the flags
		int64_t amount = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
		ret->kind = EFFECT_ADDRESS;
		ret->target = general_or_sp(first_register(word));
		ret->source = memory(word, bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3) { // and, orr, eor
		ret->target = general_or_sp(first_register(word));
	} else if ((word & 0x3fc00000) == 0x12800000) { // movn and movz, within the low half
		uint32_t value = bits(word, 5, 16) << 16 * bits(word, 21, 1);
		ret->kind = EFFECT_CONSTANT;
		ret->constant = (int32_t)(bits(word, 30, 1) ? value : ~value);
	} else if ((word & 0xfffffc00) == 0x93407c00) { // sxtw
		ret->kind = EFFECT_COPY;
		ret->source = general(base_register(word));
		ret->size = 4;
	}
}

static void describe_with_registers(uint32_t word, struct effect *ret)
{
	bool is_conditional_compare = (word & 0x1fe00000) == 0x1a400000;
	if (is_conditional_compare)
		return;
	ret->size = operand_size(word);
	ret->target = general(first_register(word));
	if ((word & 0x3fe00000) == 0x0b200000) { // add and sub of an extended register
		ret->target = general_or_sp(first_register(word));
	} else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { // mov
		ret->source = general(bits(word, 16, 5));
		ret->kind = ret->source.kind == OPERAND_OTHER ? EFFECT_CONSTANT : EFFECT_COPY;
	}
}

// The load or store of one register.
static struct effect transfer(uint32_t word, unsigned number, bool is_load, int64_t offset,
			      unsigned size)
{
	bool is_vector = bits(word, 26, 1);
	struct effect_operand value = is_vector ? (struct effect_operand){ 0 } : general(number);
	return (struct effect){ .kind = EFFECT_COPY,
				.target = is_load ? value : memory(word, offset),
				.source = is_load ? memory(word, offset) : value,
				.size = size };
}

static struct effect write_back(uint32_t word, int64_t offset)
{
	return (struct effect){ .kind = EFFECT_ADDRESS,
				.target = general_or_sp(base_register(word)),
				.source = memory(word, offset),
				.size = 8 };
}

static void describe_pair(uint32_t word, struct effect ret[MOST_EFFECTS])
{
	enum {
		AFTER = 1,
		BEFORE = 3
	};
	bool is_load = bits(word, 22, 1);
	unsigned size = bits(word, 26, 1) ? 4U << bits(word, 30, 2) : operand_size(word);
	int64_t offset = signed_bits(word, 15, 7) * size;
	unsigned indexing = bits(word, 23, 2);
	int64_t at = indexing == AFTER ? 0 : offset;
	// A load may overwrite its own base, and that must come last.
	bool is_swapped = first_register(word) == base_register(word);
	ret[is_swapped] = transfer(word, first_register(word), is_load, at, size);
	ret[!is_swapped] = transfer(word, bits(word, 10, 5), is_load, at + size, size);
	if (indexing == AFTER || indexing == BEFORE)
		ret[2] = write_back(word, offset);
}

static void describe_single(uint32_t word, struct effect ret[MOST_EFFECTS])
{
	enum {
		AFTER = 1,
		BEFORE = 3
	};
	bool is_vector = bits(word, 26, 1);
	bool is_load = is_vector ? bits(word, 22, 1) : bits(word, 22, 2);
	unsigned size = is_vector && bits(word, 23, 1) ? 16 : 1U << bits(word, 30, 2);
	bool is_prefetch = !is_vector && size == 8 && bits(word, 23, 1);
	if (is_prefetch)
		return;
	if (bits(word, 24, 1)) {
		int64_t offset = (int64_t)bits(word, 10, 12) * size;
		ret[0] = transfer(word, first_register(word), is_load, offset, size);
		return;
	}
	int64_t offset = signed_bits(word, 12, 9);
	unsigned indexing = bits(word, 10, 2);
	ret[0] =
		transfer(word, first_register(word), is_load, indexing == AFTER ? 0 : offset, size);
	if (indexing == AFTER || indexing == BEFORE)
		ret[1] = write_back(word, offset);
}

// Atomics, exclusives, vectors of structures and the like: any register that it names may change,
// and so may the memory at its base.
static void describe_any_access(uint32_t word, struct effect *ret)
{
	ret->target = memory(word, 0);
	ret->size = WIDEST_STORE;
	if (bits(word, 26, 1)) {
		ret->clobbered = bits(word, 23, 1) ? UINT64_C(1) << base_register(word) : 0;
		return;
	}
	ret->clobbered = bit_of(first_register(word)) | bit_of(bits(word, 10, 5)) |
			 3 * bit_of(bits(word, 16, 5)) | bit_of(base_register(word));
}

static void describe_access(uint32_t word, struct effect ret[MOST_EFFECTS])
{
	bool has_index = (word & 0x3b200c00) == 0x38200800;
	bool is_vector = bits(word, 26, 1);
	if ((word & 0x3a000000) == 0x28000000)
		describe_pair(word, ret);
	else if ((word & 0x3b000000) == 0x39000000 || (word & 0x3b200000) == 0x38000000)
		describe_single(word, ret);
	else if (!has_index && !is_load_from_pc(word))
		describe_any_access(word, ret);
	else if (!is_vector && (bits(word, 22, 2) || !has_index))
		ret->target = general(first_register(word));
}

static void describe_control(uint32_t word, struct effect *ret)
{
	enum instruction_kind kind = decode_word(word, 0).kind;
	bool reads_system_register = (word & 0xffe00000) == 0xd5200000;
	if (kind == INSTRUCTION_CALL)
		ret->clobbered = ~ARCH_PRESERVED_REGISTERS;
	else if (kind == INSTRUCTION_SYSTEM_CALL)
		ret->target = general(0);
	else if (reads_system_register)
		ret->target = general(first_register(word));
}

static void describe_real(uint32_t word, struct effect *ret)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	bool extracts = (word & 0xbfe0ec00) == 0x0e002c00;
	if (converts || extracts)
		ret->target = general(first_register(word));
}

static void describe_scalable(uint32_t word, struct effect *ret)
{
	bool is_store = bits(word, 29, 3) == 7;
	bool adds_vector_length = (word & 0xffa0f800) == 0x04205000;
	if (is_store) {
		ret->target = memory(word, -WIDEST_SVE_REACH);
		ret->size = 2 * WIDEST_SVE_REACH;
	} else {
		ret->target = adds_vector_length ? general_or_sp(first_register(word))
						 : general(first_register(word));
	}
}

bool arch_effect(const uint8_t *code, size_t size, struct effect ret[MOST_EFFECTS])
{
	if (size < WORD_BYTES)
		return false;
	uint32_t word = word_at(code);
	memset(ret, 0, MOST_EFFECTS * sizeof(*ret));
	unsigned group = bits(word, 25, 4);
	if ((group & 0xe) == 0x8)
		describe_with_immediate(word, ret);
	else if ((group & 0xe) == 0xa)
		describe_control(word, ret);
	else if ((group & 0x5) == 0x4)
		describe_access(word, ret);
	else if ((group & 0x7) == 0x5)
		describe_with_registers(word, ret);
	else if ((group & 0x7) == 0x7)
		describe_real(word, ret);
	else if (word)
		describe_scalable(word, ret);
	return true;
}
