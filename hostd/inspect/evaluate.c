// Evaluates an expression: its names, members, subscripts, pointers and casts.
#include "hostd/inspect/evaluate.h"

#include "hostd/inspect/array.h"

struct error *parsed_expression_read(const char *text, const struct expr_variable *variables,
				     struct parsed_expression *ret)
{
	*ret = (struct parsed_expression){ .variables = variables };
	if (strchr(text, '%'))
		error_free(expr_parse_with_names(text, variables, EXPR_PERCENT_IS_REMAINDER,
						 &ret->with_remainders));
	return expr_parse_with_names(text, variables, EXPR_PERCENT_IS_MEMBER, &ret->with_members);
}

void parsed_expression_clear(struct parsed_expression *parsed)
{
	expr_free(parsed->with_members);
	expr_free(parsed->with_remainders);
}

static struct value evaluate_literal(struct inspector *inspector, const struct expr *node)
{
	if (node->type == EXPR_INT)
		return value_computed(inspector, &type_long, term_integer(node->value.integer));
	if (node->type != EXPR_TEXT)
		return value_computed(inspector, &type_double, term_real(node->value.real));
	struct term length = term_integer((int64_t)strlen(node->value.text));
	struct piece piece = { .kind = PIECE_BYTES,
			       .bits = 8 * length.value.integer,
			       .bytes = (const uint8_t *)node->value.text };
	struct value first = { .type = type_char, .location = location_of_piece(inspector, piece) };
	return array_from(inspector, &first, &length);
}

static struct value evaluate_variable(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	const char *name = evaluation->variables[node->value.integer].name;
	struct term term;
	if (evaluation->values)
		term = term_integer(evaluation->values[node->value.integer]);
	else if (node->operands[0])
		term = term_formula(
			inspector, false, "%s(%s)", name,
			term_text(inspector, evaluate_number(evaluation, node->operands[0])));
	else
		term = term_formula(inspector, false, "%s", name);
	return value_computed(inspector, &type_long, term);
}

struct term evaluate_number(struct evaluation *evaluation, const struct expr *node)
{
	struct value value = evaluate_node(evaluation, node);
	value = arithmetic_operand(evaluation->inspector, &value);
	return value_number(evaluation->inspector, &value);
}

static void fail_on_member(struct inspector *inspector, const struct value *outer, const char *name)
{
	const char *type = type_name(inspector, &outer->type);
	Dwarf_Die die = outer->type.die;
	if (outer->type.kind != TYPE_STRUCT) {
		inspector_fail(inspector, FAULT_NO_MEMBERS, "a value of the type %s has no members",
			       type);
	} else if (die_is_declaration(&die)) {
		inspector_fail(inspector, FAULT_MISTAKE,
			       "the debug information declares %s, but lacks its members", type);
	} else {
		cleanup_strings struct strings members = { 0 };
		value_list_members(inspector, &outer->type, &members);
		cleanup_free char *hint = strings_suggest(&members, name);
		inspector_fail(inspector, FAULT_MISTAKE, "%s has no member '%s'%s", type, name,
			       hint);
	}
}

// A member is reached through a pointer whichever operator was typed. Fortran's CLASS and C++'s
// shared_ptr keep that pointer in a member.
static struct value take_member(struct inspector *inspector, struct value outer, const char *name)
{
	static const char *const holders[] = { "_data", "_M_ptr" };
	if (outer.type.kind == TYPE_POINTER)
		outer = value_pointee(inspector, &outer);
	struct value member = outer;
	if (value_find_member(inspector, &outer, name, &member))
		return member;
	array_each(holder, holders, LENGTH(holders)) {
		if (!value_find_member(inspector, &outer, *holder, &member))
			continue;
		if (member.type.kind == TYPE_POINTER || member.type.kind == TYPE_REFERENCE)
			outer = value_pointee(inspector, &member);
		if (value_find_member(inspector, &outer, name, &member))
			return member;
	}
	fail_on_member(inspector, &outer, name);
	return member;
}

static struct value evaluate_member(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct value outer = evaluate_node(evaluation, node->operands[0]);
	struct value array;
	if (outer.type.kind != TYPE_ARRAY || !array_open(inspector, &outer, &array))
		return take_member(inspector, outer, node->text);
	struct value member = take_member(inspector, array_first(&array), node->text);
	return array_of_members(inspector, &array, &member);
}

static struct value open_for_subscript(struct inspector *inspector, const struct value *value,
				       char bracket)
{
	struct value array = *value;
	if (array_open(inspector, value, &array) || array_open_text(inspector, value, &array))
		return array;
	if (value->type.kind == TYPE_POINTER && bracket == '[') {
		struct value first = value_pointee(inspector, value);
		if (first.type.kind != TYPE_FUNCTION)
			return array_from(inspector, &first, NULL);
	}
	inspector_fail(inspector, FAULT_MISTAKE, "a value of the type %s takes no subscript%s",
		       type_name(inspector, &value->type),
		       bracket == '(' ? ", and functions are never called" : "");
	return array;
}

static struct value apply_subscript(struct evaluation *evaluation, const struct value *array,
				    const struct expr *subscript)
{
	struct inspector *inspector = evaluation->inspector;
	size_t dimension = 0;
	while (dimension < array->shape->rank && array->shape->dimensions[dimension].is_sliced)
		dimension++;
	if (dimension == array->shape->rank) {
		inspector_fail(inspector, FAULT_MISTAKE, "there are too many subscripts");
		return *array;
	}
	struct term ends[2];
	for (size_t i = 0; i < LENGTH(ends); i++)
		if (subscript->operands[i])
			ends[i] = evaluate_number(evaluation, subscript->operands[i]);
	if (subscript->operation == SUBSCRIPT)
		return array_index(inspector, array, dimension, ends[0]);
	return array_slice(inspector, array, dimension, subscript->operands[0] ? &ends[0] : NULL,
			   subscript->operands[1] ? &ends[1] : NULL);
}

static struct value evaluate_subscripts(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct value value;
	if (arithmetic_call(evaluation, node, &value))
		return value;
	char bracket = (char)node->value.integer;
	value = evaluate_node(evaluation, node->operands[0]);
	if (bracket == '(' && inspector->fault == FAULT_NO_NAME) {
		cleanup_free char *missing = inspector_take_fault(inspector);
		inspector_fail(inspector, FAULT_NO_NAME, "%s, and expsh calls no functions",
			       missing);
	}
	for (const struct expr *next = node->operands[1]; next; next = next->operands[2]) {
		struct value array = open_for_subscript(inspector, &value, bracket);
		if (inspector->fault)
			return value;
		value = apply_subscript(evaluation, &array, next);
	}
	const struct shape *rest = value.shape;
	if (bracket == '(' && rest && !rest->dimensions[rest->rank - 1].is_sliced)
		inspector_fail(inspector, FAULT_MISTAKE,
			       "there are too few subscripts: write : for a whole dimension");
	return value;
}

static struct value evaluate_pointee(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct value pointer = evaluate_node(evaluation, node->operands[0]);
	pointer = arithmetic_operand(inspector, &pointer);
	if (pointer.type.kind == TYPE_POINTER && type_target(inspector, &pointer.type).kind)
		return value_pointee(inspector, &pointer);
	inspector_fail(inspector, FAULT_MISTAKE,
		       "* cannot follow a value of the type %s: cast it, as in *(double *)p",
		       type_name(inspector, &pointer.type));
	return pointer;
}

static struct value evaluate_address(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct value value = evaluate_node(evaluation, node->operands[0]);
	if (value.shape)
		value = array_first(&value);
	struct type type = type_pointer_to(inspector, &value.type);
	struct value pointer = value_computed(inspector, &type, value_address(inspector, &value));
	pointer.frame = value.frame;
	return pointer;
}

static struct value evaluate_type_cast(struct evaluation *evaluation, const struct expr *node)
{
	struct inspector *inspector = evaluation->inspector;
	struct type type = type_find(inspector, node->text);
	struct value value = evaluate_node(evaluation, node->operands[0]);
	// A cast says what a variable without debug information is, and converts nothing.
	if (value.is_untyped && !value.shape) {
		if (value.type.size != type.size)
			inspector_fail(inspector, FAULT_MISTAKE,
				       "the variable has %ju bytes, and %s has %ju",
				       value.type.size, node->text, type.size);
		return value_within(inspector, &value, &type, term_integer(0));
	}
	value = arithmetic_operand(inspector, &value);
	struct term number = value_number(inspector, &value);
	if (type.kind != TYPE_REAL)
		return value_computed(inspector, &type, term_to_integer(inspector, number));
	number = term_to_real(inspector, number);
	if (type.size == sizeof(float))
		number = term_from_bits(inspector, term_to_bits(inspector, number, type.size),
					type.size);
	return value_computed(inspector, &type, number);
}

static struct value evaluate_unresolved(struct evaluation *evaluation, const struct expr *node)
{
	switch (node->operation) {
	case LITERAL:
		return evaluate_literal(evaluation->inspector, node);
	case VARIABLE:
		return evaluate_variable(evaluation, node);
	case NAME:
		return names_find(evaluation->inspector, &evaluation->path, node->text);
	case MEMBER:
		return evaluate_member(evaluation, node);
	case SUBSCRIPTED:
		return evaluate_subscripts(evaluation, node);
	case POINTEE:
		return evaluate_pointee(evaluation, node);
	case ADDRESS:
		return evaluate_address(evaluation, node);
	case TYPE_CAST:
		return evaluate_type_cast(evaluation, node);
	default:
		return arithmetic_apply(evaluation, node);
	}
}

struct value evaluate_node(struct evaluation *evaluation, const struct expr *node)
{
	if (evaluation->inspector->fault)
		return (struct value){ 0 };
	struct value value = evaluate_unresolved(evaluation, node);
	return value_resolved(evaluation->inspector, &value);
}

static struct value evaluate_reading(struct evaluation *evaluation, const struct expr *expr)
{
	evaluation->path = names_make_path(evaluation->inspector, evaluation->function, expr);
	return evaluate_node(evaluation, expr);
}

struct value evaluate(struct evaluation *evaluation, const struct parsed_expression *parsed)
{
	struct inspector *inspector = evaluation->inspector;
	evaluation->variables = parsed->variables;
	struct value value = evaluate_reading(evaluation, parsed->with_members);
	if (inspector->fault != FAULT_NO_MEMBERS || !parsed->with_remainders)
		return value;
	inspector_forget_fault(inspector);
	return evaluate_reading(evaluation, parsed->with_remainders);
}

char *evaluate_explain_missing(struct inspector *inspector, const char *fault,
			       const struct strings *known)
{
	const char *quote = strchr(fault, '\'');
	cleanup_free char *name = quote ? xstrndup(quote + 1, strlen(quote) - 2) : NULL;
	cleanup_free char *hint = name ? strings_suggest(known, name) : xstrdup("");
	struct object *program = inspector->module_count ? inspector->modules->object : NULL;
	if (!program || object_lines(program)->count)
		return xasprintf("%s%s", fault, hint);
	return xasprintf("%s%s\n  %s has no debug information, so only its global symbols are "
			 "known. " DEBUG_ADVICE,
			 fault, hint, path_base(program->path));
}
