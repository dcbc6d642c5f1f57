// What must be known of a machine instruction to move it, or to follow the flow of control.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_NOP,	 // the shortest, which compilers also emit for an empty statement
	INSTRUCTION_PADDING,	 // what assemblers fill gaps with
	INSTRUCTION_LANDING,	 // marks a place that indirect jumps may reach
	INSTRUCTION_SAVE,	 // pushes a register that the function must preserve
	INSTRUCTION_RESTORE,	 // pops one
	INSTRUCTION_OPEN_FRAME,	 // sets the frame pointer, or makes room on the stack
	INSTRUCTION_CLOSE_FRAME, // gives that room back
	INSTRUCTION_JUMP,
	INSTRUCTION_BRANCH,	  // jumps if a condition holds
	INSTRUCTION_FIXED_BRANCH, // the same, but cannot be moved
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_CALL, // with or without a known target
	INSTRUCTION_RETURN,
	INSTRUCTION_SYSTEM_CALL,
	INSTRUCTION_TRAP,
};

struct instruction {
	uint64_t address;
	uint64_t target;   // of a direct jump, branch or call; or 0
	uint64_t operand;  // the address of an operand that is relative to the pc; or 0
	uint64_t absolute; // a constant in the instruction that could be an address; or 0
	enum instruction_kind kind;
	enum {
		USE_ANY,     // the operand may be data
		USE_ADDRESS, // it only takes the address, as for the cases of a switch
		USE_PAGE,    // the operand is only the page of what is meant
	} use;
	bool is_fixed;	   // it cannot be moved, though its kind could
	bool is_tail_call; // an indirect jump that is known to leave its function
	uint8_t length;
	uint8_t operand_at;  // where `operand` is encoded
	uint16_t condition;  // of a branch
	int32_t call_number; // the constant that it loads where system calls take their number; or
			     // -1
};

// Decodes the instruction at the start of `code`, of which `size` bytes may be read. Returns false
// if they are no instruction that is known.
bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *ret);

// Takes any byte of code, without knowing where instructions begin. If a jump or call could begin
// there, returns its target, and otherwise 0. The first is for those that reach far, and the second
// for those that reach ARCH_SHORT_REACH bytes.
uint64_t arch_possible_far_target(const uint8_t *code, size_t size, uint64_t address);
uint64_t arch_possible_short_target(const uint8_t *code, size_t size, uint64_t address);

enum {
	LINKAGE_BYTES = 16,
	ATOMIC_BYTES = 128,
};

// If the code is an entry of a procedure linkage table, returns the slot that it jumps through; and
// otherwise 0.
uint64_t arch_linkage_slot(const uint8_t code[LINKAGE_BYTES], uint64_t address);
// Whether the first instruction comes after an exclusive load, and no later than the store that
// goes with it. A trap or a hook there would make that store fail for ever. Give up to
// ATOMIC_BYTES.
bool arch_is_within_atomic(const uint8_t *code, size_t size);

// Whether execution never goes on to the next instruction.
static inline bool instruction_ends_flow(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_RETURN ||
	       instruction->kind == INSTRUCTION_INDIRECT_JUMP ||
	       instruction->kind == INSTRUCTION_TRAP;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}
