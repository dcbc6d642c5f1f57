// What an instruction does to the general registers and to memory, as far as following a copy of a
// function's argument needs it. It may claim more changes than there are, but never fewer.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct effect_operand {
	enum {
		OPERAND_OTHER, // nothing, a constant, or memory that no one register points to
		OPERAND_REGISTER,
		OPERAND_MEMORY, // at the register plus the offset
	} kind;
	unsigned number; // of the register, as DWARF has it
	int64_t offset;
};

struct effect {
	enum {
		EFFECT_OVERWRITE, // the target gets something else
		EFFECT_COPY,	  // the target gets the source
		EFFECT_CONSTANT,  // the target gets the 32 bits of `constant`
		EFFECT_ADDRESS,	  // the target gets the source's address
		EFFECT_PUSH,	  // of the source
		EFFECT_POP,	  // into the target
	} kind;
	struct effect_operand target, source;
	int32_t constant;
	unsigned size;	    // in bytes
	uint64_t clobbered; // a bit for each further register that is overwritten
};

enum {
	MOST_EFFECTS = 3
};

// Gives an instruction's effects in their order. Those that it does not need are zeroed, and do
// nothing. Returns false if the bytes are no instruction that is known.
bool arch_effect(const uint8_t *code, size_t size, struct effect ret[MOST_EFFECTS]);
