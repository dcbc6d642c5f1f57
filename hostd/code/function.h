// A function's instructions as its file has them, and the places that control can jump to.
// Addresses are those of the file's own symbols.
#pragma once

#include "hostd/arch/instruction.h"
#include "hostd/symbols/object.h"

struct step {
	struct instruction instruction;
	bool is_leader;	 // control can arrive here from elsewhere than the instruction before
	bool is_padding; // control never arrives here
	bool is_reached; // by direct jumps and branches from the function's start
	bool is_marker;	 // of sys/sdt.h
	bool is_data;	 // as the symbol table says
};

struct function_code {
	uint64_t start, end;
	// The function's instructions, and then the padding up to whatever follows it.
	struct step *steps;
	size_t count;
	// Its bytes could not all be decoded, or it refers to them as data. Only the first step can
	// then be trusted.
	bool is_obscure;
	bool has_tables;      // it jumps through a table
	bool has_hidden_code; // the steps that are not reached are instructions too
};

// These need the object's lock.
// Finds the function that holds an address, by its unwind entry or else its symbol.
bool function_bounds(struct object *object, uint64_t address, uint64_t *start, uint64_t *end);
void function_read(struct object *object, uint64_t start, uint64_t end, struct function_code *ret);

// Returns NULL unless an instruction begins at the address.
struct step *function_step_at(const struct function_code *code, uint64_t address);
// Whether an indirect jump stays within the function. Otherwise it is a tail call.
bool function_is_table_jump(const struct function_code *code, const struct step *step);
// Whether the step is an instruction, and not padding or data that nothing jumps to.
bool function_is_code(const struct function_code *code, const struct step *step);
