// x86-64: an instruction, taken apart. Only this folder uses this.
#pragma once

#include "hostd/arch/instruction.h"

enum {
	LONGEST = 15,
	REX_W = 8,
	REX_R = 4,
	REX_X = 2,
	REX_B = 1,
	// Opcode maps. Those of vector instructions get VECTOR_MAP added.
	MAP_0F = 1,
	MAP_0F38 = 2,
	MAP_0F3A = 3,
	VECTOR_MAP = 8,
};

// An instruction's parts, as far as they have been read.
struct parts {
	uint8_t bytes[2 * LONGEST + 2]; // with zeros after the code, so that no read needs a check
	size_t length;
	bool has_16_bit_operands, has_32_bit_addresses;
	bool has_modrm, is_relative_branch;
	uint8_t rex, map, opcode, modrm, sib;
	int8_t short_displacement;
	size_t relative_at; // of a displacement from the pc, or 0
	int64_t displacement, immediate;
};

// Returns false if the bytes are no instruction that is known.
bool parts_decode(const uint8_t *code, size_t size, struct parts *parts);

// Of an opcode that stands for a group, returns which of them it is.
static inline unsigned operation_of(const struct parts *parts)
{
	return parts->modrm >> 3 & 7;
}
