// Numbers that are known, or given by a formula.
#include "hostd/inspect/term.h"

#include <inttypes.h>

enum {
	LONGEST_FORMULA = 16 << 10
};

struct term term_formula(struct inspector *inspector, bool is_real, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *formula = inspector_keep(inspector, xvasprintf(format, args));
	va_end(args);
	if (strlen(formula) <= LONGEST_FORMULA)
		return (struct term){ .formula = formula, .is_real = is_real };
	inspector_fail(inspector, FAULT_MISTAKE, "this is too involved to be tested at each hit");
	return term_integer(0);
}

const char *term_text(struct inspector *inspector, struct term term)
{
	if (term.formula)
		return term.formula;
	// The integer has the bits of a real number too.
	uint64_t bits = term.value.integer;
	return inspector_keep(inspector,
			      xasprintf(term.is_real ? "double(%#" PRIx64 ")" : "%#" PRIx64, bits));
}

int64_t term_known(struct inspector *inspector, struct term term)
{
	if (!term.formula)
		return term.value.integer;
	inspector_fail(inspector, FAULT_MISTAKE,
		       "a condition or a probe cannot follow how the compiler has described this");
	return 0;
}

static struct expr literal_of(struct term term)
{
	return (struct expr){ .operation = LITERAL,
			      .type = term.is_real ? EXPR_REAL : EXPR_INT,
			      .value = term.value };
}

// Evaluates one node as a formula's evaluator would, so that the two cannot disagree.
static struct term fold(struct inspector *inspector, struct expr node, struct term left,
			struct term right)
{
	struct expr first = literal_of(left);
	struct expr second = literal_of(right);
	node.operands[0] = &first;
	node.operands[1] = &second;
	struct term result = { .is_real = node.type == EXPR_REAL };
	if (!expr_evaluate(&node, NULL, NULL, &result.value))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "division by zero");
	return result;
}

static bool changes_nothing(enum operation operation, struct term operand)
{
	if (operation == MULTIPLY)
		return term_is(operand, 1);
	bool ignores_zero = operation == ADD || operation == SUBTRACT || operation == BIT_OR ||
			    operation == LEFT || operation == RIGHT;
	return ignores_zero && term_is(operand, 0);
}

struct term term_apply(struct inspector *inspector, enum operation operation, struct term left,
		       struct term right)
{
	bool is_arithmetic = operation == ADD || operation == SUBTRACT || operation == MULTIPLY ||
			     operation == DIVIDE;
	bool is_test = operation_compares(operation) || operation == AND || operation == OR;
	bool has_real = left.is_real || right.is_real;
	if (has_real && !is_arithmetic && !is_test)
		inspector_fail(inspector, FAULT_MISTAKE, "%s needs whole numbers",
			       operation_spelling(operation));
	if (inspector->fault)
		return term_integer(0);
	if (changes_nothing(operation, right))
		return left;

	bool is_real = has_real && is_arithmetic;
	if (!left.formula && !right.formula) {
		struct expr node = { .operation = operation,
				     .type = is_real ? EXPR_REAL : EXPR_INT };
		return fold(inspector, node, left, right);
	}
	return term_formula(inspector, is_real, "(%s %s %s)", term_text(inspector, left),
			    operation_spelling(operation), term_text(inspector, right));
}

static struct term shift_in_zeros(struct inspector *inspector, struct term term, struct term count)
{
	// A signed shift copies the top bit into the places that this mask clears.
	struct term copies = term_apply(inspector, RIGHT, term_integer(INT64_MIN), count);
	copies = term_apply(inspector, LEFT, copies, term_integer(1));
	struct term mask = term_apply(inspector, BIT_XOR, copies, term_integer(-1));
	struct term shifted = term_apply(inspector, RIGHT, term, count);
	struct term is_whole = term_apply(inspector, LESS, count, term_integer(64));
	return term_choose(inspector, is_whole, term_apply(inspector, BIT_AND, shifted, mask),
			   term_integer(0));
}

static struct term subtract_multiple(struct inspector *inspector, struct term from,
				     struct term factor, struct term divisor)
{
	return term_apply(inspector, SUBTRACT, from,
			  term_apply(inspector, MULTIPLY, factor, divisor));
}

// Formulas have only signed division. Half of the dividend is never negative, and twice its
// quotient is short of the true one by at most 1.
static struct term divide_unsigned(struct inspector *inspector, struct term dividend,
				   struct term divisor)
{
	struct term half = shift_in_zeros(inspector, dividend, term_integer(1));
	struct term estimate = term_apply(inspector, DIVIDE, half, divisor);
	estimate = term_apply(inspector, LEFT, estimate, term_integer(1));
	struct term is_huge = term_apply(inspector, LESS, divisor, term_integer(0));
	estimate = term_choose(inspector, is_huge, term_integer(0), estimate);
	struct term rest = subtract_multiple(inspector, dividend, estimate, divisor);
	return term_apply(inspector, ADD, estimate,
			  term_apply_unsigned(inspector, AT_LEAST, rest, divisor));
}

struct term term_apply_unsigned(struct inspector *inspector, enum operation operation,
				struct term left, struct term right)
{
	if (left.is_real || right.is_real)
		return term_apply(inspector, operation, left, right);
	switch (operation) {
	case LESS:
	case AT_MOST:
	case GREATER:
	case AT_LEAST:
		left = term_apply(inspector, BIT_XOR, left, term_integer(INT64_MIN));
		right = term_apply(inspector, BIT_XOR, right, term_integer(INT64_MIN));
		return term_apply(inspector, operation, left, right);
	case RIGHT:
		return shift_in_zeros(inspector, left, right);
	case DIVIDE:
		return divide_unsigned(inspector, left, right);
	case REMAINDER:
		return subtract_multiple(inspector, left, divide_unsigned(inspector, left, right),
					 right);
	default:
		return term_apply(inspector, operation, left, right);
	}
}

struct term term_add(struct inspector *inspector, struct term term, int64_t amount)
{
	return term_apply(inspector, ADD, term, term_integer(amount));
}

struct term term_negate(struct inspector *inspector, struct term term)
{
	return term_apply(inspector, MULTIPLY, term, term_integer(-1));
}

struct term term_absolute(struct inspector *inspector, struct term term)
{
	struct term is_negative = term_apply(inspector, LESS, term, term_integer(0));
	return term_choose(inspector, is_negative, term_negate(inspector, term), term);
}

struct term term_choose(struct inspector *inspector, struct term condition, struct term if_true,
			struct term if_false)
{
	if (!condition.formula)
		return condition.value.integer ? if_true : if_false;
	return term_formula(inspector, if_true.is_real || if_false.is_real, "(%s ? %s : %s)",
			    condition.formula, term_text(inspector, if_true),
			    term_text(inspector, if_false));
}

struct term term_cut(struct inspector *inspector, struct term term, unsigned bits, bool is_signed)
{
	if (bits >= 64)
		return term;
	if (!is_signed)
		return term_apply(inspector, BIT_AND, term,
				  term_integer((int64_t)((UINT64_C(1) << bits) - 1)));
	struct term unused_bits = term_integer(64 - bits);
	return term_apply(inspector, RIGHT, term_apply(inspector, LEFT, term, unused_bits),
			  unused_bits);
}

struct term term_to_integer(struct inspector *inspector, struct term term)
{
	if (!term.is_real)
		return term;
	if (term.formula)
		return term_formula(inspector, false, "(long)%s", term.formula);
	struct expr cast = { .operation = CAST, .value.integer = -64 };
	return fold(inspector, cast, term, term);
}

struct term term_to_real(struct inspector *inspector, struct term term)
{
	return term.is_real ? term : term_apply(inspector, MULTIPLY, term, term_real(1));
}

struct term term_from_bits(struct inspector *inspector, struct term bits, size_t size)
{
	bool is_float = size == sizeof(float);
	if (bits.formula)
		return term_formula(inspector, true, "%s(%s)", is_float ? "float" : "double",
				    bits.formula);
	float single;
	memcpy(&single, &bits.value, sizeof(single));
	return term_real(is_float ? single : bits.value.real);
}

struct term term_to_bits(struct inspector *inspector, struct term real, size_t size)
{
	int64_t bits = term_known(inspector, real);
	if (size == sizeof(float)) {
		float single = (float)real.value.real;
		bits = 0;
		memcpy(&bits, &single, sizeof(single));
	}
	return term_integer(bits);
}

struct term term_load(struct inspector *inspector, struct term address, size_t size)
{
	if (inspector->makes_formulas)
		return term_formula(inspector, false, "load%zu(%s)", size,
				    term_text(inspector, address));
	int64_t value = 0;
	if (!inspector->fault && !inspector_read(inspector, address.value.integer, &value, size))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "unreadable at 0x%" PRIx64,
			       address.value.integer);
	return term_integer(value);
}
