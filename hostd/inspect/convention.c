// Where the calling convention has put a function's arguments. This file describes their types, and
// hostd/arch has the convention's rules.
#include "hostd/inspect/convention.h"

#include <dwarf.h>

enum {
	DEEPEST_MEMBER = 32
};

static const struct arch_passed_value a_pointer = { .size = 8,
						    .alignment = 8,
						    .integer_bytes = 0xff };

// Whether the member function is a destructor, or a copy or move constructor, that has code of the
// programmer's. A class with one of those is passed by its address.
static bool is_special_function(Dwarf_Die *class, Dwarf_Die *function)
{
	const char *name = dwarf_diename(function) ?: "";
	if (die_flag(function, DW_AT_artificial) || die_flag(function, DW_AT_deleted) ||
	    die_number(function, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return false;
	if (*name == '~' || dwarf_hasattr(function, DW_AT_virtuality))
		return true;
	const char *class_name = dwarf_diename(class) ?: "";
	if (strlen(name) != strcspn(class_name, "<") || !starts_with(class_name, name))
		return false;
	die_each_child(parameter, function) {
		Dwarf_Die type;
		if (die_follow(parameter, DW_AT_type, &type) && !dwarf_peel_type(&type, &type) &&
		    dwarf_tag(&type) != DW_TAG_pointer_type &&
		    die_follow(&type, DW_AT_type, &type) && !dwarf_peel_type(&type, &type) &&
		    type.addr == class->addr)
			return true;
	}
	return false;
}

static void mark_scalar(const struct type *type, uint64_t offset, uint64_t size,
			struct arch_passed_value *passed)
{
	bool is_real = type->kind == TYPE_REAL || type->kind == TYPE_COMPLEX;
	uint64_t alignment = MAX(type->kind == TYPE_COMPLEX ? size / 2 : size, 1);
	passed->alignment = MAX(passed->alignment, alignment);
	passed->is_misaligned |= offset % alignment != 0;
	passed->has_long_double |= is_real && alignment > sizeof(double);
	if (is_real) {
		passed->has_unlike_reals |= passed->real_size && passed->real_size != alignment;
		passed->real_size = alignment;
	}
	for (uint64_t byte = offset; byte < MIN(offset + size, 32); byte++) {
		if (is_real)
			passed->real_bytes |= UINT32_C(1) << byte;
		else
			passed->integer_bytes |= UINT32_C(1) << byte;
	}
}

// Notes what the bytes of a value hold. Returns false for a type that cannot be described.
static bool describe(struct inspector *inspector, const struct type *type, uint64_t offset,
		     int depth, struct arch_passed_value *passed);

static bool describe_struct(struct inspector *inspector, const struct type *type, uint64_t offset,
			    int depth, struct arch_passed_value *passed)
{
	Dwarf_Die die = type->die;
	if (die_is_declaration(&die))
		return false;
	passed->alignment = MAX(passed->alignment, die_number(&die, DW_AT_alignment, 1));
	die_each_child(child, &die) {
		if (dwarf_tag(child) == DW_TAG_subprogram)
			passed->is_by_address |= is_special_function(&die, child);
		if (!value_is_part(child))
			continue;
		struct type part = type_of(inspector, child);
		uint64_t start = offset + die_number(child, DW_AT_data_member_location, 0) +
				 die_number(child, DW_AT_data_bit_offset, 0) / 8;
		if (dwarf_hasattr(child, DW_AT_bit_size))
			mark_scalar(&part, start, 1, passed);
		else if (!describe(inspector, &part, start, depth + 1, passed))
			return false;
	}
	return true;
}

static bool describe(struct inspector *inspector, const struct type *type, uint64_t offset,
		     int depth, struct arch_passed_value *passed)
{
	Dwarf_Die die = type->die;
	if (depth == DEEPEST_MEMBER || type->kind == TYPE_OTHER || type->kind == TYPE_STRING)
		return false;
	if (type->kind == TYPE_STRUCT)
		return describe_struct(inspector, type, offset, depth, passed);
	if (type->kind != TYPE_ARRAY) {
		mark_scalar(type, offset, type->size, passed);
		return true;
	}
	struct type element = type_of(inspector, &die);
	Dwarf_Word size;
	if (die_flag(&die, DW_AT_GNU_vector) || dwarf_aggregate_size(&die, &size) || !element.size)
		return false;
	for (uint64_t done = 0; done < MIN(size, 32); done += element.size)
		if (!describe(inspector, &element, offset + done, depth + 1, passed))
			return false;
	return true;
}

// Whether the parameter's slot has its address and not its value, as for all of Fortran's
// arguments that lack the attribute VALUE.
static bool is_indirect(const struct frame *frame, Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	struct dwarf_expression expression;
	return dwarf_attr(parameter, DW_AT_location, &attribute) &&
	       dwarf_expression_find(&attribute, frame, &expression) &&
	       expression.operations[expression.count - 1].atom == DW_OP_deref;
}

static bool describe_value_of(struct inspector *inspector, Dwarf_Die *die,
			      struct arch_passed_value *ret)
{
	struct type type = type_of(inspector, die);
	*ret = (struct arch_passed_value){ .size = type.size, .alignment = 1 };
	return describe(inspector, &type, 0, 0, ret);
}

// A compiler is free to pass arguments as it likes to a copy of a function that only it calls.
static bool follows_convention(const struct frame *frame)
{
	struct object *object = frame->module->object;
	const struct symbol *symbol =
		symtab_at(object_symtab(object), &object->frames, frame_pc(frame));
	uint64_t convention = die_number(frame->scopes, DW_AT_calling_convention, DW_CC_normal);
	return symbol && !strchr(symbol->name, '.') && convention <= DW_CC_program;
}

static bool place_result(struct inspector *inspector, Dwarf_Die *function,
			 struct arch_call_layout *layout)
{
	enum type_kind kind = type_of(inspector, function).kind;
	if (kind == TYPE_VOID)
		return true;
	struct arch_passed_value result;
	if (!describe_value_of(inspector, function, &result))
		return false;
	arch_place_result(layout, &result);
	return true;
}

static struct location locate_at(struct inspector *inspector, const struct frame *frame,
				 const struct arch_argument_place *place)
{
	struct location location = { 0 };
	if (place->is_on_stack) {
		struct term sp = frame_register(inspector, frame, ARCH_DWARF_SP, 0);
		return location_in_memory(inspector, term_add(inspector, sp, place->stack_offset));
	}
	array_each(number, place->registers, place->register_count)
		location_add_register(inspector, &location, frame, *number,
				      8 * place->register_bytes);
	return location;
}

bool convention_locate(struct inspector *inspector, const struct frame *frame, Dwarf_Die *parameter,
		       struct location *ret)
{
	struct arch_call_layout layout = { 0 };
	if (!follows_convention(frame) || !place_result(inspector, frame->scopes, &layout))
		return false;
	die_each_child(child, frame->scopes) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter)
			continue;
		struct arch_passed_value passed = a_pointer;
		bool has_address = is_indirect(frame, child);
		if (!has_address && !describe_value_of(inspector, child, &passed))
			return false;
		has_address |= passed.is_by_address;
		struct arch_argument_place place;
		arch_place_argument(&layout, has_address ? &a_pointer : &passed, &place);
		if (child->addr != parameter->addr)
			continue;

		*ret = locate_at(inspector, frame, &place);
		if (has_address || place.has_address) {
			struct value pointer = { .type = type_unsigned_long, .location = *ret };
			*ret = location_in_memory(inspector, value_number(inspector, &pointer));
		}
		return true;
	}
	return false;
}
