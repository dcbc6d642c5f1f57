// C's operators on a program's values. Integers have 64 bits, and real numbers are doubles.
#include <math.h>

#include "hostd/inspect/array.h"
#include "hostd/inspect/evaluate.h"

enum {
	LONGEST_COMPARED_TEXT = 64
};

struct value arithmetic_operand(struct inspector *inspector, const struct value *value)
{
	struct value array;
	if (value->type.kind != TYPE_ARRAY || !array_open(inspector, value, &array))
		return *value;
	if (array.shape->is_column_major || array.shape->dimensions[0].is_sliced)
		inspector_fail(inspector, FAULT_MISTAKE,
			       "this needs one number, and not an array: give a subscript");
	struct type type = type_pointer_to(inspector, &array.shape->element);
	struct value pointer = value_computed(inspector, &type, value_address(inspector, &array));
	pointer.frame = array.frame;
	return pointer;
}

// Narrower unsigned numbers fit in a signed one.
static bool is_unsigned(const struct value *value)
{
	const struct type *type = &value->type;
	return type->kind != TYPE_REAL && !type->is_signed && type->size == sizeof(uint64_t);
}

static struct value as_number(struct inspector *inspector, struct term term, bool has_no_sign)
{
	const struct type *type = has_no_sign ? &type_unsigned_long : &type_long;
	return value_computed(inspector, term.is_real ? &type_double : type, term);
}

static struct term truth_of(struct evaluation *evaluation, const struct expr *node)
{
	return term_apply(evaluation->inspector, UNEQUAL, evaluate_number(evaluation, node),
			  term_integer(0));
}

static struct term character_equals(struct inspector *inspector, const struct value *characters,
				    size_t index, char wanted)
{
	return term_apply(inspector, EQUAL, value_bits(inspector, characters, 8 * index, 8),
			  term_integer((unsigned char)wanted));
}

// Like &&, this reads no further once the result is known.
static struct term text_equals(struct inspector *inspector, const struct value *value,
			       const char *text)
{
	size_t length = strlen(text);
	struct value characters;
	struct term equal = term_integer(1);
	if (value->type.kind != TYPE_STRING && array_open_text(inspector, value, &characters)) {
		equal = term_apply(inspector, EQUAL, characters.shape->dimensions[0].count,
				   term_integer((int64_t)length));
	} else {
		struct value pointer = arithmetic_operand(inspector, value);
		if (pointer.type.kind != TYPE_POINTER ||
		    type_target(inspector, &pointer.type).kind != TYPE_CHAR)
			inspector_fail(
				inspector, FAULT_MISTAKE,
				"a text can be compared with a char * or a std::string, and not "
				"with %s",
				type_name(inspector, &value->type));
		if (inspector->fault)
			return equal;
		characters = value_pointee(inspector, &pointer);
		length++; // for the NUL
	}
	if (length > LONGEST_COMPARED_TEXT)
		inspector_fail(inspector, FAULT_MISTAKE,
			       "a text to compare with is over the limit of %d characters",
			       LONGEST_COMPARED_TEXT);
	for (size_t i = 0; i < length && !term_is(equal, 0) && !inspector->fault; i++) {
		struct term same = character_equals(inspector, &characters, i, text[i]);
		if (equal.formula)
			same = term_formula(inspector, false, "%s && %s", equal.formula,
					    same.formula);
		equal = same;
	}
	return equal.formula ? term_formula(inspector, false, "(%s)", equal.formula) : equal;
}

static struct value compare_with_text(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	bool is_text_first = node->operands[1]->type != EXPR_TEXT;
	const struct expr *text = node->operands[is_text_first ? 0 : 1];
	if (text->operation != LITERAL ||
	    (node->operation != EQUAL && node->operation != UNEQUAL)) {
		inspector_fail(
			inspector, FAULT_MISTAKE,
			"a text of the program can only be compared with a quoted one, by == "
			"or !=");
		return (struct value){ 0 };
	}
	struct value value = evaluate_node(evaluation, node->operands[is_text_first ? 1 : 0]);
	struct term equal = text_equals(inspector, &value, text->value.text);
	return as_number(inspector, term_apply(inspector, node->operation, equal, term_integer(1)),
			 false);
}

static struct term pointee_size(struct inspector *inspector, const struct value *pointer)
{
	struct value pointee = value_pointee(inspector, pointer);
	struct term size = array_size_of(inspector, &pointee);
	return term_is(size, 0) ? term_integer(1) : size;
}

static struct value move_pointer(struct inspector *inspector, enum operation operation,
				 const struct value *pointer, const struct value *other)
{
	struct term size = pointee_size(inspector, pointer);
	struct term address = value_number(inspector, pointer);
	struct term number = value_number(inspector, other);
	if (other->type.kind == TYPE_POINTER) {
		struct term bytes = term_apply(inspector, operation, address, number);
		return as_number(inspector, term_apply(inspector, DIVIDE, bytes, size), false);
	}
	if (number.is_real)
		inspector_fail(inspector, FAULT_MISTAKE, "a pointer moves by a whole number");
	struct term bytes = term_apply(inspector, MULTIPLY, number, size);
	struct value moved = value_computed(inspector, &pointer->type,
					    term_apply(inspector, operation, address, bytes));
	moved.frame = pointer->frame;
	return moved;
}

// An unsigned long past 2^63 must not turn into a negative number.
static struct term to_real(struct inspector *inspector, const struct value *value)
{
	struct term number = value_number(inspector, value);
	struct term real = term_to_real(inspector, number);
	if (!is_unsigned(value))
		return real;
	return term_choose(inspector, term_apply(inspector, LESS, number, term_integer(0)),
			   term_apply(inspector, ADD, real, term_real(0x1p64)), real);
}

static struct value apply_binary(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	enum operation operation = node->operation;
	if (operation_is_glob(operation) || node->operands[0]->type == EXPR_TEXT ||
	    node->operands[1]->type == EXPR_TEXT)
		return compare_with_text(evaluation, node);
	struct value left = evaluate_node(evaluation, node->operands[0]);
	struct value right = evaluate_node(evaluation, node->operands[1]);
	left = arithmetic_operand(inspector, &left);
	right = arithmetic_operand(inspector, &right);
	if (left.type.kind == TYPE_POINTER && (operation == ADD || operation == SUBTRACT))
		return move_pointer(inspector, operation, &left, &right);
	if (right.type.kind == TYPE_POINTER && operation == ADD)
		return move_pointer(inspector, operation, &right, &left);
	if (left.type.kind == TYPE_REAL || right.type.kind == TYPE_REAL) {
		struct term first = to_real(inspector, &left);
		return as_number(
			inspector,
			term_apply(inspector, operation, first, to_real(inspector, &right)), false);
	}

	bool is_shift = operation == LEFT || operation == RIGHT;
	bool has_no_sign = is_unsigned(&left) || (is_unsigned(&right) && !is_shift);
	struct term first = value_number(inspector, &left);
	struct term second = value_number(inspector, &right);
	struct term result = has_no_sign ? term_apply_unsigned(inspector, operation, first, second)
					 : term_apply(inspector, operation, first, second);
	return as_number(inspector, result, has_no_sign && !operation_compares(operation));
}

static struct value apply_logic(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct term left = truth_of(evaluation, node->operands[0]);
	if (term_is(left, node->operation == OR))
		return as_number(inspector, left, false);
	struct term right = truth_of(evaluation, node->operands[1]);
	return as_number(inspector, term_apply(inspector, node->operation, left, right), false);
}

static struct value apply_choice(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct term condition = truth_of(evaluation, node->operands[0]);
	if (!condition.formula)
		return evaluate_node(evaluation, node->operands[condition.value.integer ? 1 : 2]);
	struct term if_true = evaluate_number(evaluation, node->operands[1]);
	struct term if_false = evaluate_number(evaluation, node->operands[2]);
	return as_number(inspector, term_choose(inspector, condition, if_true, if_false), false);
}

static struct value apply_unary(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct value operand = evaluate_node(evaluation, node->operands[0]);
	operand = arithmetic_operand(inspector, &operand);
	struct term number = value_number(inspector, &operand);
	int64_t bits = node->value.integer;
	switch (node->operation) {
	case CAST:
		number = term_cut(inspector, term_to_integer(inspector, number), llabs(bits),
				  bits < 0);
		return as_number(inspector, number, bits == 64);
	case NEGATE:
		return as_number(inspector, term_negate(inspector, number), is_unsigned(&operand));
	case NOT:
		return as_number(inspector, term_apply(inspector, EQUAL, number, term_integer(0)),
				 false);
	default:
		return as_number(inspector,
				 term_apply(inspector, BIT_XOR, number, term_integer(-1)),
				 is_unsigned(&operand));
	}
}

struct value arithmetic_apply(struct evaluation *evaluation, const struct expr *node)
{
	switch (node->operation) {
	case CAST:
	case NEGATE:
	case NOT:
	case INVERT:
		return apply_unary(evaluation, node);
	case AND:
	case OR:
		return apply_logic(evaluation, node);
	case CHOOSE:
		return apply_choice(evaluation, node);
	default:
		return apply_binary(evaluation, node);
	}
}

// The tests mention the number once where they can: other threads may change it between two reads.
static struct term is_nan(struct inspector *inspector, struct term number)
{
	struct term is_ordered = term_apply(inspector, AT_MOST, number, term_real(INFINITY));
	return term_apply(inspector, EQUAL, is_ordered, term_integer(0));
}

static struct term is_infinite(struct inspector *inspector, struct term number)
{
	return term_apply(inspector, EQUAL, term_absolute(inspector, number), term_real(INFINITY));
}

static struct term is_finite(struct inspector *inspector, struct term number)
{
	struct term zero = term_real(0);
	return term_apply(inspector, EQUAL, term_apply(inspector, MULTIPLY, number, zero), zero);
}

bool arithmetic_call(struct evaluation *evaluation, const struct expr *node, struct value *ret)
{
	static const struct {
		const char *name;
		struct term (*apply)(struct inspector *inspector, struct term number);
	} functions[] = { { "isnan", is_nan },
			  { "isinf", is_infinite },
			  { "isfinite", is_finite },
			  { "abs", term_absolute },
			  { "fabs", term_absolute } };
	const struct expr *name = node->operands[0];
	const struct expr *argument = node->operands[1];
	if (node->value.integer != '(' || name->operation != NAME ||
	    argument->operation != SUBSCRIPT || argument->operands[2])
		return false;
	array_each(function, functions, LENGTH(functions)) {
		if (strcasecmp(function->name, name->text) != 0)
			continue;
		struct term number = evaluate_number(evaluation, argument->operands[0]);
		*ret = as_number(evaluation->inspector,
				 function->apply(evaluation->inspector, number), false);
		return true;
	}
	return false;
}
