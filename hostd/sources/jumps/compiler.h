// Turns expressions into the runtime's operations.
#pragma once

#include "base/expr.h"
#include "hostd/sources/jumps/shared.h"

// Where a program finds a value.
struct place_of_value {
	uint8_t index; // in the thread's values; VALUE_CONSTANT for a constant
	int64_t constant;
};

// For an operand that an operation does not use.
static const struct place_of_value no_operand = { 0 };

// How to get the value of one of an expression's variables.
struct binding {
	struct place_of_value place;
	enum opcode opcode; // unless it is OP_END, this operation gives the value instead
	uint32_t extra;	    // of that operation, whose left operand is a function's argument
};

// Fills in the bindings of the FORMULA_VARIABLES in protocol/formula.h.
void compiler_bind_formula(struct binding *ret);

struct compiler {
	struct bytecode *operations;
	size_t count;
	const struct binding *bindings; // by the variable's index
	// The operations that jump if a division is by zero or a read fails. Their target is set by
	// compiler_land_faults.
	size_t *faults;
	size_t fault_count;
	size_t last_landing; // the latest operation that a jump leads to
	bool is_too_deep;
};

static inline struct place_of_value compiler_constant(int64_t constant)
{
	return (struct place_of_value){ VALUE_CONSTANT, constant };
}

static inline struct place_of_value compiler_value(unsigned index)
{
	return (struct place_of_value){ .index = index };
}

// Adds an operation, and returns its index. At most one operand may be a constant.
size_t compiler_emit(struct compiler *compiler, enum opcode opcode, unsigned result,
		     struct place_of_value left, struct place_of_value right, uint32_t extra);
// Makes the jump at that index lead to the next operation that is added.
void compiler_land(struct compiler *compiler, size_t jump);
void compiler_land_faults(struct compiler *compiler);
// Compiles an expression of integers, or a formula. It may use the temporary at `free` and those
// above, and its value is either there or needs none.
struct place_of_value compiler_expression(struct compiler *compiler, const struct expr *expr,
					  unsigned free);
// The same, but the value is always in that temporary.
void compiler_expression_into(struct compiler *compiler, const struct expr *expr, unsigned free);
// These two use up the value of the expression that was compiled last. The second returns the index
// of its jump.
void compiler_move(struct compiler *compiler, unsigned target, struct place_of_value value);
size_t compiler_jump_unless(struct compiler *compiler, struct place_of_value condition);
// Call when a program is complete. If it begins with a filter, as FILTER_JUMP describes, marks
// that.
void compiler_mark_filter(struct compiler *compiler);
// Ends the program, and copies it into the heap.
struct error *compiler_finish(struct compiler *compiler, struct shared *shared, uint32_t *ret);
void compiler_clear(struct compiler *compiler);

#define cleanup_compiler __attribute__((cleanup(compiler_clear)))
