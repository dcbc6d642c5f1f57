// Turns expressions into the runtime's operations.
#include "hostd/sources/jumps/compiler.h"

#include "base/expr_tree.h"
#include "protocol/formula.h"

void compiler_bind_formula(struct binding *ret)
{
	ret[FORMULA_REGISTER] = (struct binding){ .opcode = OP_REGISTER };
	ret[FORMULA_VECTOR] = (struct binding){ .opcode = OP_VECTOR };
	ret[FORMULA_THREAD_POINTER] = (struct binding){ .opcode = OP_THREAD_POINTER };
	ret[FORMULA_DOUBLE] = (struct binding){ .opcode = OP_MOVE };
	ret[FORMULA_FLOAT] = (struct binding){ .opcode = OP_REAL, .extra = REAL_FROM_FLOAT };
	for (uint32_t size = 1; size <= sizeof(int64_t); size++)
		ret[FORMULA_LOAD1 + size - 1] =
			(struct binding){ .opcode = OP_READ, .extra = size };
}

size_t compiler_emit(struct compiler *compiler, enum opcode opcode, unsigned result,
		     struct place_of_value left, struct place_of_value right, uint32_t extra)
{
	array_push(compiler->operations, compiler->count,
		   { .opcode = opcode,
		     .result = result,
		     .left = left.index,
		     .right = right.index,
		     .extra = extra,
		     .constant = left.index == VALUE_CONSTANT ? left.constant : right.constant });
	return compiler->count - 1;
}

void compiler_land(struct compiler *compiler, size_t jump)
{
	compiler->operations[jump].extra = compiler->count - jump - 1;
	compiler->last_landing = compiler->count;
}

void compiler_land_faults(struct compiler *compiler)
{
	array_each(fault, compiler->faults, compiler->fault_count)
		compiler_land(compiler, *fault);
	free(take_ptr(compiler->faults));
	compiler->fault_count = 0;
}

static struct place_of_value compute(struct compiler *compiler, enum opcode opcode, unsigned free,
				     struct place_of_value left, struct place_of_value right)
{
	if (left.index == VALUE_CONSTANT && right.index == VALUE_CONSTANT) {
		compiler_emit(compiler, OP_MOVE, free, left, no_operand, 0);
		left = compiler_value(free);
	}
	size_t index = compiler_emit(compiler, opcode, free, left, right, 0);
	if (opcode == OP_DIVIDE || opcode == OP_REMAINDER || opcode == OP_READ)
		array_push(compiler->faults, compiler->fault_count, index);
	return compiler_value(free);
}

static struct place_of_value compute_real(struct compiler *compiler, enum real_operation operation,
					  unsigned free, struct place_of_value left,
					  struct place_of_value right)
{
	struct place_of_value result = compute(compiler, OP_REAL, free, left, right);
	compiler->operations[compiler->count - 1].extra = operation;
	return result;
}

// Compiles an operand, which is converted if it is an integer and `is_real` is set.
static struct place_of_value compile_as(struct compiler *compiler, const struct expr *expr,
					bool is_real, unsigned free)
{
	struct place_of_value value = compiler_expression(compiler, expr, free);
	if (!is_real || expr->type == EXPR_REAL)
		return value;
	return compute_real(compiler, REAL_FROM_INTEGER, free, value, no_operand);
}

static void compile_into(struct compiler *compiler, const struct expr *expr, bool is_real,
			 unsigned free)
{
	struct place_of_value value = compile_as(compiler, expr, is_real, free);
	if (value.index != free)
		compiler_emit(compiler, OP_MOVE, free, value, no_operand, 0);
}

static struct place_of_value compile_variable(struct compiler *compiler, const struct expr *expr,
					      unsigned free)
{
	const struct binding *binding = &compiler->bindings[expr->value.integer];
	if (binding->opcode == OP_END)
		return binding->place;
	struct place_of_value argument = no_operand;
	if (expr->operands[0])
		argument = compiler_expression(compiler, expr->operands[0], free);
	if (binding->opcode == OP_READ)
		return compute(compiler, OP_READ, free, argument,
			       compiler_constant(binding->extra));
	compiler_emit(compiler, binding->opcode, free, argument, no_operand, binding->extra);
	return compiler_value(free);
}

// Shifting the kept bits to the top and back extends the sign.
static struct place_of_value compile_cast(struct compiler *compiler, const struct expr *expr,
					  unsigned free)
{
	struct place_of_value value = compiler_expression(compiler, expr->operands[0], free);
	if (expr->operands[0]->type == EXPR_REAL)
		value = compute_real(compiler, REAL_TO_INTEGER, free, value, no_operand);
	int64_t bits = expr->value.integer;
	if (bits > 0)
		return compute(compiler, OP_AND, free, value,
			       compiler_constant((int64_t)(UINT64_MAX >> (64 - bits))));
	if (bits == -32)
		return compute(compiler, OP_TO_INT, free, value, no_operand);
	struct place_of_value unused_bits = compiler_constant(64 + bits);
	value = compute(compiler, OP_SHIFT_LEFT, free, value, unused_bits);
	return compute(compiler, OP_SHIFT_RIGHT, free, value, unused_bits);
}

static struct place_of_value compile_choice(struct compiler *compiler, const struct expr *expr,
					    unsigned free)
{
	struct place_of_value condition = compiler_expression(compiler, expr->operands[0], free);
	size_t to_second = compiler_emit(compiler, OP_JUMP_UNLESS, 0, condition, no_operand, 0);
	compile_into(compiler, expr->operands[1], expr->type == EXPR_REAL, free);
	size_t to_end = compiler_emit(compiler, OP_JUMP, 0, no_operand, no_operand, 0);
	compiler_land(compiler, to_second);
	compile_into(compiler, expr->operands[2], expr->type == EXPR_REAL, free);
	compiler_land(compiler, to_end);
	return compiler_value(free);
}

// Leaves 0 or 1 in the temporary.
static void compile_truth(struct compiler *compiler, const struct expr *expr, unsigned free)
{
	bool is_truth = operation_compares(expr->operation) || expr->operation == NOT ||
			expr->operation == AND || expr->operation == OR;
	struct place_of_value value = compiler_expression(compiler, expr, free);
	if (!is_truth || value.index == VALUE_CONSTANT)
		compute(compiler, OP_UNEQUAL, free, value, compiler_constant(0));
}

static struct place_of_value compile_logic(struct compiler *compiler, const struct expr *expr,
					   unsigned free)
{
	compile_truth(compiler, expr->operands[0], free);
	enum opcode skip = expr->operation == AND ? OP_JUMP_UNLESS : OP_JUMP_IF;
	size_t to_end = compiler_emit(compiler, skip, 0, compiler_value(free), no_operand, 0);
	compile_truth(compiler, expr->operands[1], free);
	compiler_land(compiler, to_end);
	return compiler_value(free);
}

static struct place_of_value compile_binary(struct compiler *compiler, const struct expr *expr,
					    unsigned free)
{
	static const enum opcode opcodes[] = {
		[EQUAL] = OP_EQUAL,	  [UNEQUAL] = OP_UNEQUAL,     [LESS] = OP_LESS,
		[AT_MOST] = OP_AT_MOST,	  [GREATER] = OP_LESS,	      [AT_LEAST] = OP_AT_MOST,
		[ADD] = OP_ADD,		  [SUBTRACT] = OP_SUBTRACT,   [MULTIPLY] = OP_MULTIPLY,
		[DIVIDE] = OP_DIVIDE,	  [REMAINDER] = OP_REMAINDER, [BIT_OR] = OP_OR,
		[BIT_XOR] = OP_XOR,	  [BIT_AND] = OP_AND,	      [LEFT] = OP_SHIFT_LEFT,
		[RIGHT] = OP_SHIFT_RIGHT,
	};
	static const enum real_operation on_reals[LENGTH(opcodes)] = {
		[EQUAL] = REAL_EQUAL,	  [UNEQUAL] = REAL_UNEQUAL,   [LESS] = REAL_LESS,
		[AT_MOST] = REAL_AT_MOST, [GREATER] = REAL_LESS,      [AT_LEAST] = REAL_AT_MOST,
		[ADD] = REAL_ADD,	  [SUBTRACT] = REAL_SUBTRACT, [MULTIPLY] = REAL_MULTIPLY,
		[DIVIDE] = REAL_DIVIDE,
	};
	bool is_real = expr->operands[0]->type == EXPR_REAL || expr->operands[1]->type == EXPR_REAL;
	struct place_of_value first = compile_as(compiler, expr->operands[0], is_real, free);
	struct place_of_value second =
		compile_as(compiler, expr->operands[1], is_real, free + (first.index == free));
	bool is_mirrored = expr->operation == GREATER || expr->operation == AT_LEAST;
	struct place_of_value left = is_mirrored ? second : first;
	struct place_of_value right = is_mirrored ? first : second;
	if (is_real)
		return compute_real(compiler, on_reals[expr->operation], free, left, right);
	return compute(compiler, opcodes[expr->operation], free, left, right);
}

static struct place_of_value compile_unary(struct compiler *compiler, const struct expr *expr,
					   unsigned free)
{
	struct place_of_value value = compiler_expression(compiler, expr->operands[0], free);
	if (expr->operation == NEGATE)
		return compute(compiler, OP_SUBTRACT, free, compiler_constant(0), value);
	if (expr->operation == NOT)
		return compute(compiler, OP_EQUAL, free, value, compiler_constant(0));
	return compute(compiler, OP_XOR, free, value, compiler_constant(-1));
}

// Whether the expression consists only of integers and operators.
static bool is_constant(const struct expr *expr)
{
	if (expr->operation == VARIABLE || expr->type != EXPR_INT)
		return false;
	array_each(operand, expr->operands, LENGTH(expr->operands))
		if (*operand && !is_constant(*operand))
			return false;
	return true;
}

struct place_of_value compiler_expression(struct compiler *compiler, const struct expr *expr,
					  unsigned free)
{
	if (free >= VALUE_FIRST_VARIABLE) {
		compiler->is_too_deep = true;
		return no_operand;
	}
	union expr_value value;
	if (is_constant(expr) && expr_evaluate(expr, NULL, NULL, &value))
		return compiler_constant(value.integer);
	switch (expr->operation) {
	case LITERAL:
		return compiler_constant(expr->value.integer);
	case VARIABLE:
		return compile_variable(compiler, expr, free);
	case CAST:
		return compile_cast(compiler, expr, free);
	case NEGATE:
	case NOT:
	case INVERT:
		return compile_unary(compiler, expr, free);
	case CHOOSE:
		return compile_choice(compiler, expr, free);
	case OR:
	case AND:
		return compile_logic(compiler, expr, free);
	default:
		return compile_binary(compiler, expr, free);
	}
}

void compiler_expression_into(struct compiler *compiler, const struct expr *expr, unsigned free)
{
	compile_into(compiler, expr, false, free);
}

// Whether the last operation, and no other, has put the value in a temporary.
static bool is_just_computed(const struct compiler *compiler, struct place_of_value value)
{
	if (!compiler->count || compiler->last_landing == compiler->count ||
	    value.index < VALUE_FIRST_TEMPORARY || value.index >= VALUE_FIRST_VARIABLE)
		return false;
	const struct bytecode *last = &compiler->operations[compiler->count - 1];
	return last->result == value.index && last->opcode >= OP_MOVE && last->opcode <= OP_TO_INT;
}

void compiler_move(struct compiler *compiler, unsigned target, struct place_of_value value)
{
	if (is_just_computed(compiler, value))
		compiler->operations[compiler->count - 1].result = target;
	else
		compiler_emit(compiler, OP_MOVE, target, value, no_operand, 0);
}

size_t compiler_jump_unless(struct compiler *compiler, struct place_of_value condition)
{
	if (is_just_computed(compiler, condition)) {
		struct bytecode last = compiler->operations[compiler->count - 1];
		if (last.opcode == OP_EQUAL && last.right == VALUE_CONSTANT && !last.constant) {
			compiler->count--;
			return compiler_emit(compiler, OP_JUMP_IF, 0, compiler_value(last.left),
					     no_operand, 0);
		}
	}
	return compiler_emit(compiler, OP_JUMP_UNLESS, 0, condition, no_operand, 0);
}

void compiler_mark_filter(struct compiler *compiler)
{
	if (!compiler->count)
		return;
	struct bytecode *first = &compiler->operations[0];
	bool can_filter = first->opcode == OP_SAMPLE || first->opcode == OP_RECALL;
	if (can_filter && first->left < VALUE_ARG0 + ARCH_ARGUMENTS &&
	    first->extra == compiler->count - 1)
		first->extra = FILTER_JUMP;
}

struct error *compiler_finish(struct compiler *compiler, struct shared *shared, uint32_t *ret)
{
	if (compiler->is_too_deep)
		return error_new("an expression is nested too deeply");
	compiler_emit(compiler, OP_END, 0, no_operand, no_operand, 0);
	return shared_store(shared, compiler->operations,
			    compiler->count * sizeof(*compiler->operations), ret);
}

void compiler_clear(struct compiler *compiler)
{
	free(compiler->operations);
	free(compiler->faults);
}
