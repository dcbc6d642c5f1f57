// arm64: every instruction is one word. Only this folder uses this.
#pragma once

#include <string.h>

#include "hostd/arch/arch.h"
#include "hostd/arch/instruction.h"

enum {
	WORD_BYTES = 4,
	SP_OR_ZERO = 31, // the one or the other, depending on the instruction
	// The most instructions from an exclusive load to its store, as Arm recommends.
	LONGEST_ATOMIC = 32,
};

#define NOP UINT32_C(0xd503201f)
#define SYSTEM_CALL UINT32_C(0xd4000001)

// PSTATE.BTYPE is not zero just after an indirect branch, which must then land on a landing pad.
#define BRANCH_TYPE UINT64_C(0xc00)

static inline uint32_t word_at(const uint8_t *code)
{
	uint32_t word;
	memcpy(&word, code, sizeof(word));
	return word;
}

static inline uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	return (int64_t)((uint64_t)word << (64 - lowest - count)) >> (64 - count);
}

// The register that most instructions write, load or store.
static inline unsigned first_register(uint32_t word)
{
	return bits(word, 0, 5);
}

// The register that most instructions read first, or have their address in.
static inline unsigned base_register(uint32_t word)
{
	return bits(word, 5, 5);
}

// ldxr, stxr and their kin. casp shares their group.
static inline bool is_exclusive(uint32_t word)
{
	bool is_compare_and_swap = (word & 0x80200000) == 0x00200000;
	return (word & 0x3f800000) == 0x08000000 && !is_compare_and_swap;
}

static inline bool is_exclusive_load(uint32_t word)
{
	return is_exclusive(word) && bits(word, 22, 1);
}

static inline bool is_exclusive_store(uint32_t word)
{
	return is_exclusive(word) && !bits(word, 22, 1);
}

// adr and adrp.
static inline bool is_address_from_pc(uint32_t word)
{
	return (word & 0x1f000000) == 0x10000000;
}

static inline bool is_load_from_pc(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

static inline struct instruction decode_word(uint32_t word, uint64_t address)
{
	struct instruction instruction = { 0 };
	arch_decode((const uint8_t *)&word, sizeof(word), address, &instruction);
	return instruction;
}
