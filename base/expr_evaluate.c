// The expression language: a tree walker.
#include <fnmatch.h>
#include <math.h>

#include "base/expr_tree.h"

struct evaluation {
	expr_lookup *lookup;
	void *context;
	bool failed;
};

#define INTEGER(value) ((union expr_value){ .integer = (value) })
#define FRACTION(value) ((union expr_value){ .real = (value) })

static union expr_value evaluate(const struct expr *expr, struct evaluation *run);

static double as_real(const struct expr *expr, struct evaluation *run)
{
	union expr_value value = evaluate(expr, run);
	return expr->type == EXPR_REAL ? value.real : (double)value.integer;
}

static bool holds(const struct expr *expr, struct evaluation *run)
{
	return as_real(expr, run) != 0;
}

static int64_t apply_cast(const struct expr *cast, struct evaluation *run)
{
	const struct expr *operand = cast->operands[0];
	union expr_value value = evaluate(operand, run);
	if (operand->type == EXPR_REAL)
		value.integer = value.real > -0x1p63 && value.real < 0x1p63 ? (int64_t)value.real
									    : INT64_MIN;
	int64_t bits = cast->value.integer, unused = 64 - MAX(bits, -bits);
	uint64_t top = (uint64_t)value.integer << unused;
	return bits < 0 ? (int64_t)top >> unused : (int64_t)(top >> unused);
}

static int64_t apply_to_integers(enum operation operation, int64_t a, int64_t b, bool *failed)
{
	uint64_t x = a, y = b;
	switch (operation) {
	case BIT_OR:
		return a | b;
	case BIT_XOR:
		return a ^ b;
	case BIT_AND:
		return a & b;
	case LEFT:
		return y > 63 ? 0 : (int64_t)(x << y);
	case RIGHT:
		return a >> MIN(y, 63);
	case ADD:
		return (int64_t)(x + y);
	case SUBTRACT:
		return (int64_t)(x - y);
	case MULTIPLY:
		return (int64_t)(x * y);
	default:
		break;
	}
	*failed |= !b;
	if (!b || b == -1) // INT64_MIN / -1 traps
		return operation == DIVIDE ? (int64_t)(x * y) : 0;
	return operation == DIVIDE ? a / b : a % b;
}

static union expr_value apply_arithmetic(const struct expr *expr, struct evaluation *run)
{
	enum operation operation = expr->operation;
	if (expr->type == EXPR_INT) {
		int64_t first = evaluate(expr->operands[0], run).integer;
		return INTEGER(apply_to_integers(
			operation, first, evaluate(expr->operands[1], run).integer, &run->failed));
	}
	double a = as_real(expr->operands[0], run), b = as_real(expr->operands[1], run);
	return FRACTION(operation == ADD	? a + b
			: operation == SUBTRACT ? a - b
			: operation == MULTIPLY ? a * b
						: a / b);
}

static bool apply_comparison(const struct expr *expr, struct evaluation *run)
{
	const struct expr *left = expr->operands[0], *right = expr->operands[1];
	int order;
	if (left->type == EXPR_REAL || right->type == EXPR_REAL) {
		double a = as_real(left, run), b = as_real(right, run);
		if (isunordered(a, b))
			return expr->operation == UNEQUAL;
		order = COMPARE(a, b);
	} else {
		union expr_value a = evaluate(left, run), b = evaluate(right, run);
		order = expr->operation >= MATCH  ? fnmatch(b.text, a.text, 0)
			: left->type == EXPR_TEXT ? strcmp(a.text, b.text)
						  : COMPARE(a.integer, b.integer);
	}
	switch (expr->operation) {
	case LESS:
		return order < 0;
	case AT_MOST:
		return order <= 0;
	case GREATER:
		return order > 0;
	case AT_LEAST:
		return order >= 0;
	default:
		return !order == (expr->operation == EQUAL || expr->operation == MATCH);
	}
}

static union expr_value evaluate(const struct expr *expr, struct evaluation *run)
{
	const struct expr *first = expr->operands[0];
	switch (expr->operation) {
	case LITERAL:
		return expr->value;
	case VARIABLE:
		return run->lookup(run->context, expr->value.integer,
				   first ? evaluate(first, run).integer : 0);
	case CAST:
		return INTEGER(apply_cast(expr, run));
	case NEGATE:
		return expr->type == EXPR_REAL
			       ? FRACTION(-as_real(first, run))
			       : INTEGER((int64_t)(0 - (uint64_t)evaluate(first, run).integer));
	case NOT:
		return INTEGER(!holds(first, run));
	case INVERT:
		return INTEGER(~evaluate(first, run).integer);
	case CHOOSE:
		first = expr->operands[holds(first, run) ? 1 : 2];
		return expr->type == EXPR_REAL ? FRACTION(as_real(first, run))
					       : evaluate(first, run);
	case OR:
		return INTEGER(holds(first, run) || holds(expr->operands[1], run));
	case AND:
		return INTEGER(holds(first, run) && holds(expr->operands[1], run));
	default:
		return expr->operation < ADD ? INTEGER(apply_comparison(expr, run))
					     : apply_arithmetic(expr, run);
	}
}

bool expr_evaluate(const struct expr *expr, expr_lookup *lookup, void *context,
		   union expr_value *ret)
{
	struct evaluation run = { lookup, context, false };
	*ret = evaluate(expr, &run);
	return !run.failed;
}

bool expr_test(const struct expr *expr, expr_lookup *lookup, void *context, bool *ret)
{
	struct evaluation run = { lookup, context, false };
	*ret = holds(expr, &run);
	return !run.failed;
}
