// The shapes of arrays, and their elements and slices.
#include "hostd/inspect/array.h"

#include <dwarf.h>
#include <inttypes.h>

#include "hostd/inspect/variable.h"

// No process has an array of more bytes.
#define LARGEST_ARRAY (INT64_C(1) << 47)

// Reads an attribute that is a constant, an expression or a reference to a variable. Returns false
// if the DIE lacks it.
static bool read_attribute(struct inspector *inspector, const struct value *value, Dwarf_Die *die,
			   unsigned name, struct term *ret)
{
	Dwarf_Attribute attribute;
	Dwarf_Word constant;
	Dwarf_Die variable;
	if (!dwarf_attr_integrate(die, name, &attribute))
		return false;
	*ret = term_integer(0);
	if (!dwarf_formudata(&attribute, &constant)) {
		*ret = term_integer((int64_t)constant);
		return true;
	}
	const struct frame *frame = value->frame ?: frame_of_globals(inspector, inspector->modules);
	struct dwarf_expression expression;
	if (dwarf_formref_die(&attribute, &variable)) {
		*ret = variable_number(inspector, frame, &variable);
	} else if (dwarf_expression_find(&attribute, frame, &expression)) {
		struct term object;
		if (value_find_address(inspector, value, &object))
			expression.object = &object;
		*ret = location_evaluate_number(inspector, &expression);
	} else {
		inspector_fail(inspector, FAULT_UNAVAILABLE, "optimized out");
	}
	return true;
}

static struct value with_shape(struct inspector *inspector, struct value value,
			       const struct shape *shape)
{
	value.type.kind = TYPE_ARRAY;
	value.shape = inspector_keep(inspector, xmemdup(shape, sizeof(*shape)));
	return value;
}

// Names a part of an array, whose bounds are not those of its declaration.
static struct value as_part(struct inspector *inspector, struct value first,
			    const struct shape *shape)
{
	const char *element = type_name(inspector, &shape->element);
	char *name = xasprintf(shape->is_column_major ? "%s(:)" : "%s[]", element);
	first.type = (struct type){ .name = inspector_keep(inspector, name) };
	return with_shape(inspector, first, shape);
}

struct value array_first(const struct value *array)
{
	struct value first = *array;
	first.type = array->shape->element;
	first.shape = NULL;
	return first;
}

size_t array_outermost(const struct shape *shape)
{
	return shape->is_column_major ? shape->rank - 1 : 0;
}

struct term array_size_of(struct inspector *inspector, const struct value *value)
{
	struct value array;
	if (value->type.size || value->type.kind == TYPE_STRUCT)
		return term_integer((int64_t)value->type.size);
	if (!array_open(inspector, value, &array) && !array_open_text(inspector, value, &array))
		return term_integer(0);
	const struct dimension *outermost = &array.shape->dimensions[array_outermost(array.shape)];
	return term_apply(inspector, MULTIPLY, outermost->count, outermost->stride);
}

// Gives the dimension, and returns whether it has a stride of its own.
static bool read_dimension(struct inspector *inspector, const struct value *array, Dwarf_Die *range,
			   struct dimension *ret)
{
	*ret = (struct dimension){ .lower = term_integer(die_is_fortran(range) ? 1 : 0) };
	read_attribute(inspector, array, range, DW_AT_lower_bound, &ret->lower);
	struct term upper;
	ret->has_count = read_attribute(inspector, array, range, DW_AT_count, &ret->count);
	if (!ret->has_count && read_attribute(inspector, array, range, DW_AT_upper_bound, &upper)) {
		ret->has_count = true;
		ret->count =
			term_add(inspector, term_apply(inspector, SUBTRACT, upper, ret->lower), 1);
	}
	if (!ret->count.formula)
		ret->count.value.integer = MAX(ret->count.value.integer, 0);
	return read_attribute(inspector, array, range, DW_AT_byte_stride, &ret->stride);
}

static void check_plausible(struct inspector *inspector, const struct shape *shape)
{
	int64_t elements = 1;
	array_each(dimension, shape->dimensions, shape->rank) {
		if (dimension->count.formula || dimension->stride.formula)
			return;
		int64_t count = dimension->count.value.integer;
		int64_t bytes;
		if (__builtin_mul_overflow(elements, count, &elements) ||
		    elements > LARGEST_ARRAY ||
		    __builtin_mul_overflow(count, dimension->stride.value.integer, &bytes) ||
		    bytes > LARGEST_ARRAY || bytes < -LARGEST_ARRAY)
			inspector_fail(inspector, FAULT_UNAVAILABLE,
				       "corrupt or not initialized: a dimension has %" PRId64
				       " elements",
				       count);
	}
}

// A Fortran array that may lack its data has a descriptor. Returns the place of the data.
static struct value follow_descriptor(struct inspector *inspector, const struct value *value)
{
	Dwarf_Die die = value->type.die;
	struct term flag, data;
	if (read_attribute(inspector, value, &die, DW_AT_allocated, &flag) && term_is(flag, 0))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "not allocated");
	if (read_attribute(inspector, value, &die, DW_AT_associated, &flag) && term_is(flag, 0))
		inspector_fail(inspector, FAULT_UNAVAILABLE, "not associated");
	if (read_attribute(inspector, value, &die, DW_AT_data_location, &data))
		return value_in_memory(inspector, value, &value->type, data);
	return *value;
}

static struct value open_declared(struct inspector *inspector, const struct value *value)
{
	Dwarf_Die die = value->type.die;
	bool is_fortran = die_is_fortran(&die);
	struct shape shape = { .element = type_of(inspector, &die),
			       .is_column_major = is_fortran,
			       .checks_bounds = is_fortran };
	if (value->location.count == 1 && value->location.pieces->kind == PIECE_ABSENT)
		value_address(inspector, value); // which fails, and says why
	struct value data = follow_descriptor(inspector, value);

	bool has_stride[ARRAY_MOST_DIMENSIONS];
	die_each_child(range, &die) {
		if (dwarf_tag(range) != DW_TAG_subrange_type || shape.rank == ARRAY_MOST_DIMENSIONS)
			break;
		has_stride[shape.rank] =
			read_dimension(inspector, value, range, &shape.dimensions[shape.rank]);
		shape.rank++;
	}
	if (!shape.rank) {
		inspector_fail(inspector, FAULT_UNAVAILABLE, "an array of unknown rank");
		shape.rank = 1;
		return with_shape(inspector, data, &shape);
	}

	struct value element = value_within(inspector, &data, &shape.element, term_integer(0));
	struct term stride = array_size_of(inspector, &element);
	for (size_t i = 0; i < shape.rank; i++) {
		size_t index = shape.is_column_major ? i : shape.rank - 1 - i;
		struct dimension *dimension = &shape.dimensions[index];
		if (!has_stride[index])
			dimension->stride = stride;
		stride = term_apply(inspector, MULTIPLY, dimension->stride, dimension->count);
	}
	check_plausible(inspector, &shape);
	return with_shape(inspector, data, &shape);
}

bool array_open(struct inspector *inspector, const struct value *value, struct value *ret)
{
	if (value->shape)
		*ret = *value;
	else if (value->type.kind == TYPE_ARRAY)
		*ret = open_declared(inspector, value);
	else
		return container_open(inspector, value, ret);
	return true;
}

struct value array_from(struct inspector *inspector, const struct value *first,
			const struct term *count)
{
	struct shape shape = { .element = first->type, .rank = 1, .checks_bounds = count != NULL };
	shape.dimensions[0] = (struct dimension){ .count = count ? *count : term_integer(0),
						  .has_count = count != NULL,
						  .stride = array_size_of(inspector, first) };
	if (term_is(shape.dimensions[0].stride, 0))
		inspector_fail(inspector, FAULT_MISTAKE, "the size of %s is not known",
			       type_name(inspector, &first->type));
	check_plausible(inspector, &shape);
	return as_part(inspector, *first, &shape);
}

// DWARF 4 gives the place of a string's length, and DWARF 5 may name the variable that has it.
static struct term read_length(struct inspector *inspector, const struct value *text)
{
	Dwarf_Die die = text->type.die;
	Dwarf_Die variable;
	Dwarf_Attribute attribute;
	struct dwarf_expression expression;
	if (!dwarf_attr(&die, DW_AT_string_length, &attribute) &&
	    dwarf_hasattr(&die, DW_AT_byte_size))
		return term_integer((int64_t)text->type.size);
	if (die_follow(&die, DW_AT_string_length, &variable))
		return variable_number(inspector, text->frame, &variable);
	if (!dwarf_attr(&die, DW_AT_string_length, &attribute) ||
	    !dwarf_expression_find(&attribute, text->frame, &expression)) {
		inspector_fail(inspector, FAULT_UNAVAILABLE, "of unknown length");
		return term_integer(0);
	}
	// gfortran refers to the variable by a call of its location.
	if (expression.count == 1 && expression.operations->atom == DW_OP_call4 &&
	    !dwarf_getlocation_die(&attribute, expression.operations, &variable))
		return variable_number(inspector, text->frame, &variable);
	struct value length = { .type = type_long,
				.location = location_evaluate(inspector, &expression) };
	length.type.size =
		die_number(&die, DW_AT_string_length_byte_size, text->type.size ?: sizeof(long));
	return value_number(inspector, &length);
}

bool array_open_text(struct inspector *inspector, const struct value *value, struct value *ret)
{
	if (value->type.kind != TYPE_STRING)
		return container_open_text(inspector, value, ret);
	struct term length = read_length(inspector, value);
	if (!length.formula && length.value.integer < 0)
		inspector_fail(inspector, FAULT_UNAVAILABLE, "corrupt or not initialized");
	struct value first = follow_descriptor(inspector, value);
	first.type = type_char;
	struct shape shape = *array_from(inspector, &first, &length).shape;
	shape.dimensions[0].lower = term_integer(1);
	*ret = as_part(inspector, first, &shape);
	return true;
}

static void check_bound(struct inspector *inspector, const struct shape *shape,
			const struct dimension *dimension, struct term index)
{
	if (index.is_real)
		inspector_fail(inspector, FAULT_MISTAKE, "a subscript must be a whole number");
	if (!shape->checks_bounds || !dimension->has_count || index.formula ||
	    dimension->lower.formula || dimension->count.formula)
		return;
	int64_t lower = dimension->lower.value.integer;
	uint64_t count = dimension->count.value.integer;
	if ((uint64_t)index.value.integer - lower >= count)
		inspector_fail(inspector, FAULT_UNAVAILABLE,
			       "out of bounds: %" PRId64 " is not in %" PRId64 ":%" PRId64,
			       index.value.integer, lower, (int64_t)(lower + count - 1));
}

// Returns the array's location, moved on to an index of one dimension.
static struct value move_to(struct inspector *inspector, const struct value *array,
			    const struct dimension *dimension, struct term index)
{
	struct term position = term_apply(inspector, SUBTRACT, index, dimension->lower);
	struct term offset = term_apply(inspector, MULTIPLY, position, dimension->stride);
	// A formula cannot fail by itself. Out of bounds, it reads where nothing can be read.
	bool is_tested_at_hit = array->shape->checks_bounds && dimension->has_count &&
				(position.formula || dimension->count.formula);
	if (is_tested_at_hit)
		offset = term_choose(
			inspector, term_apply_unsigned(inspector, LESS, position, dimension->count),
			offset, term_integer(INT64_MIN));
	return value_within(inspector, array, &array->shape->element, offset);
}

struct value array_index(struct inspector *inspector, const struct value *array, size_t dimension,
			 struct term index)
{
	const struct shape *shape = array->shape;
	check_bound(inspector, shape, &shape->dimensions[dimension], index);
	struct value element = move_to(inspector, array, &shape->dimensions[dimension], index);
	if (shape->rank == 1)
		return element;
	struct shape rest = *shape;
	array_remove(rest.dimensions, rest.rank, dimension);
	return as_part(inspector, element, &rest);
}

struct value array_slice(struct inspector *inspector, const struct value *array, size_t dimension,
			 const struct term *from, const struct term *to)
{
	struct shape shape = *array->shape;
	const struct dimension whole = shape.dimensions[dimension];
	if (!to && !whole.has_count)
		inspector_fail(inspector, FAULT_MISTAKE,
			       "the length is not known: give the range an end, as in [0:9]");
	struct term first = from ? *from : whole.lower;
	struct term end = to ? term_add(inspector, *to, 1)
			     : term_apply(inspector, ADD, whole.lower, whole.count);
	int64_t count = term_known(inspector, term_apply(inspector, SUBTRACT, end, first));
	if (count < 0)
		inspector_fail(inspector, FAULT_UNAVAILABLE, "a range that ends before it begins");
	if (count > 0) {
		check_bound(inspector, &shape, &whole, first);
		check_bound(inspector, &shape, &whole, term_add(inspector, end, -1));
	}
	shape.dimensions[dimension] = (struct dimension){ .lower = first,
							  .count = term_integer(count),
							  .stride = whole.stride,
							  .has_count = true,
							  .is_sliced = true };
	check_plausible(inspector, &shape);
	return as_part(inspector, move_to(inspector, array, &whole, first), &shape);
}

struct value array_of_members(struct inspector *inspector, const struct value *array,
			      const struct value *member)
{
	if (member->bit_size || member->location.pieces != array->location.pieces)
		inspector_fail(inspector, FAULT_MISTAKE,
			       "this member cannot be taken of several elements at once");
	struct shape shape = *array->shape;
	shape.element = member->type;
	return as_part(inspector, *member, &shape);
}
