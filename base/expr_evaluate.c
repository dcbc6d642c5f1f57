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

// A number that does not fit, or NaN, becomes INT64_MIN.
static int64_t truncate_real(double value)
{
	if (value > -0x1p63 && value < 0x1p63)
		return (int64_t)value;
	return INT64_MIN;
}

static int64_t apply_cast(const struct expr *cast, struct evaluation *run)
{
	const struct expr *operand = cast->operands[0];
	union expr_value value = evaluate(operand, run);
	if (operand->type == EXPR_REAL)
		value.integer = truncate_real(value.real);
	// Shifting the kept bits to the top and back extends the sign, or fills with zeros.
	bool is_signed = cast->value.integer < 0;
	int64_t unused_bits = 64 - llabs(cast->value.integer);
	uint64_t at_top = (uint64_t)value.integer << unused_bits;
	if (is_signed)
		return (int64_t)at_top >> unused_bits;
	return (int64_t)(at_top >> unused_bits);
}

static int64_t negate(int64_t value)
{
	return (int64_t)(0 - (uint64_t)value);
}

static int64_t divide(enum operation operation, int64_t a, int64_t b, bool *failed)
{
	if (b == 0) {
		*failed = true;
		return 0;
	}
	// The processor traps on INT64_MIN / -1.
	if (b == -1)
		return operation == DIVIDE ? negate(a) : 0;
	return operation == DIVIDE ? a / b : a % b;
}

static int64_t apply_to_integers(enum operation operation, int64_t a, int64_t b, bool *failed)
{
	// Unsigned arithmetic wraps, where signed would be undefined.
	uint64_t x = a;
	uint64_t y = b;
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
		return divide(operation, a, b, failed);
	}
}

static double apply_to_reals(enum operation operation, double a, double b)
{
	switch (operation) {
	case ADD:
		return a + b;
	case SUBTRACT:
		return a - b;
	case MULTIPLY:
		return a * b;
	default:
		return a / b;
	}
}

static union expr_value apply_arithmetic(const struct expr *expr, struct evaluation *run)
{
	if (expr->type == EXPR_INT) {
		int64_t a = evaluate(expr->operands[0], run).integer;
		int64_t b = evaluate(expr->operands[1], run).integer;
		return INTEGER(apply_to_integers(expr->operation, a, b, &run->failed));
	}
	double a = as_real(expr->operands[0], run);
	double b = as_real(expr->operands[1], run);
	return FRACTION(apply_to_reals(expr->operation, a, b));
}

// `order` is as from strcmp, or for a glob as from fnmatch.
static bool order_satisfies(int order, enum operation operation)
{
	switch (operation) {
	case LESS:
		return order < 0;
	case AT_MOST:
		return order <= 0;
	case GREATER:
		return order > 0;
	case AT_LEAST:
		return order >= 0;
	case EQUAL:
	case MATCH:
		return order == 0;
	default:
		return order != 0;
	}
}

static bool apply_comparison(const struct expr *expr, struct evaluation *run)
{
	enum operation operation = expr->operation;
	const struct expr *left = expr->operands[0];
	const struct expr *right = expr->operands[1];
	if (left->type == EXPR_REAL || right->type == EXPR_REAL) {
		double a = as_real(left, run);
		double b = as_real(right, run);
		if (isunordered(a, b))
			return operation == UNEQUAL;
		return order_satisfies(COMPARE(a, b), operation);
	}
	union expr_value a = evaluate(left, run);
	union expr_value b = evaluate(right, run);
	if (operation_is_glob(operation))
		return order_satisfies(fnmatch(b.text, a.text, 0), operation);
	if (left->type == EXPR_TEXT)
		return order_satisfies(strcmp(a.text, b.text), operation);
	return order_satisfies(COMPARE(a.integer, b.integer), operation);
}

static union expr_value apply_choice(const struct expr *expr, struct evaluation *run)
{
	const struct expr *chosen =
		holds(expr->operands[0], run) ? expr->operands[1] : expr->operands[2];
	if (expr->type == EXPR_REAL)
		return FRACTION(as_real(chosen, run));
	return evaluate(chosen, run);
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
		if (expr->type == EXPR_REAL)
			return FRACTION(-as_real(first, run));
		return INTEGER(negate(evaluate(first, run).integer));
	case NOT:
		return INTEGER(!holds(first, run));
	case INVERT:
		return INTEGER(~evaluate(first, run).integer);
	case CHOOSE:
		return apply_choice(expr, run);
	case OR:
		return INTEGER(holds(first, run) || holds(expr->operands[1], run));
	case AND:
		return INTEGER(holds(first, run) && holds(expr->operands[1], run));
	default:
		if (operation_compares(expr->operation))
			return INTEGER(apply_comparison(expr, run));
		return apply_arithmetic(expr, run);
	}
}

bool expr_evaluate(const struct expr *expr, expr_lookup *lookup, void *context,
		   union expr_value *ret)
{
	struct evaluation run = { .lookup = lookup, .context = context };
	*ret = evaluate(expr, &run);
	return !run.failed;
}

bool expr_test(const struct expr *expr, expr_lookup *lookup, void *context, bool *ret)
{
	struct evaluation run = { .lookup = lookup, .context = context };
	*ret = holds(expr, &run);
	return !run.failed;
}
