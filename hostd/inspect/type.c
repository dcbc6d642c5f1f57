// The types of a program's values.
#include "hostd/inspect/type.h"

#include <dwarf.h>

const struct type type_long = { .kind = TYPE_SIGNED, .size = 8, .is_signed = true, .name = "long" };
const struct type type_unsigned_long = { .kind = TYPE_UNSIGNED,
					 .size = 8,
					 .name = "unsigned long" };
const struct type type_double = { .kind = TYPE_REAL, .size = 8, .name = "double" };
const struct type type_char = { .kind = TYPE_CHAR, .size = 1, .is_signed = true, .name = "char" };
const struct type type_byte = { .kind = TYPE_UNSIGNED, .size = 1, .name = "unsigned char" };

// Casts can name these without debug information.
static const struct type *const basic_types[] = {
	&type_long,
	&type_unsigned_long,
	&type_double,
	&type_byte,
	&(const struct type){ .kind = TYPE_VOID, .name = "void" },
	&type_char,
	&(const struct type){ .kind = TYPE_SIGNED, .size = 2, .is_signed = true, .name = "short" },
	&(const struct type){ .kind = TYPE_SIGNED, .size = 4, .is_signed = true, .name = "int" },
	&(const struct type){ .kind = TYPE_UNSIGNED, .size = 4, .name = "unsigned" },
	&(const struct type){ .kind = TYPE_REAL, .size = 4, .name = "float" },
};

static enum type_kind kind_of_base_type(Dwarf_Die *die)
{
	switch (die_number(die, DW_AT_encoding, 0)) {
	case DW_ATE_signed_char:
		return strcmp(dwarf_diename(die) ?: "", "char") ? TYPE_SIGNED : TYPE_CHAR;
	case DW_ATE_unsigned_char:
		return strcmp(dwarf_diename(die) ?: "", "char") ? TYPE_UNSIGNED : TYPE_CHAR;
	case DW_ATE_signed:
		return TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_UTF:
		return TYPE_UNSIGNED;
	case DW_ATE_boolean:
		return TYPE_BOOL;
	case DW_ATE_float:
		return TYPE_REAL;
	case DW_ATE_complex_float:
		return TYPE_COMPLEX;
	default:
		return TYPE_OTHER;
	}
}

static enum type_kind kind_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return kind_of_base_type(die);
	case DW_TAG_enumeration_type:
		return TYPE_ENUM;
	case DW_TAG_pointer_type:
		return die_is_fortran(die) ? TYPE_REFERENCE : TYPE_POINTER;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return TYPE_REFERENCE;
	case DW_TAG_array_type:
		return TYPE_ARRAY;
	case DW_TAG_string_type:
		return TYPE_STRING;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return TYPE_STRUCT;
	case DW_TAG_subroutine_type:
		return TYPE_FUNCTION;
	default:
		return TYPE_OTHER;
	}
}

static bool is_signed(Dwarf_Die *die)
{
	Dwarf_Die underlying;
	if (dwarf_tag(die) == DW_TAG_enumeration_type && die_follow(die, DW_AT_type, &underlying) &&
	    !dwarf_peel_type(&underlying, &underlying))
		die = &underlying;
	uint64_t encoding = die_number(die, DW_AT_encoding, 0);
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

// Finds the type of this name that a module defines. Returns false if it has none, or several that
// differ in size.
static bool find_definition(const struct module *module, const char *name, const char *qualified,
			    bool wants_struct, Dwarf_Die *ret)
{
	struct globals named = globals_named(object_globals(module->object), name);
	bool is_found = false;
	array_each(global, named.items, named.count) {
		if (!global_is_type(global) || strcmp(global->qualified, qualified) != 0 ||
		    (wants_struct && kind_of(&global->die) != TYPE_STRUCT))
			continue;
		if (is_found && dwarf_tag(ret) == dwarf_tag(&global->die) &&
		    dwarf_bytesize(ret) != dwarf_bytesize(&global->die))
			return false;
		if (!is_found)
			*ret = global->die;
		is_found = true;
	}
	return is_found;
}

static bool find_anywhere(struct inspector *inspector, const char *name, const char *qualified,
			  bool wants_struct, Dwarf_Die *ret)
{
	array_each(module, inspector->modules, inspector->module_count)
		if (find_definition(module, name, qualified, wants_struct, ret))
			return true;
	return false;
}

// A unit that only declares a struct leaves its members to another unit.
static void complete(struct inspector *inspector, Dwarf_Die *die)
{
	bool is_new;
	Dwarf_Die *definition =
		inspector_memo(inspector, sizeof(*die), &is_new, "definition %p", die->addr);
	if (is_new && !(dwarf_diename(die) &&
			find_anywhere(inspector, dwarf_diename(die),
				      type_qualified_name(inspector, die), true, definition)))
		*definition = *die;
	*die = *definition;
}

struct type type_from_die(struct inspector *inspector, Dwarf_Die *declared)
{
	struct type type = { .declared = *declared };
	if (dwarf_peel_type(declared, &type.die))
		return type;
	Dwarf_Die in_type_unit;
	if (die_follow(&type.die, DW_AT_signature, &in_type_unit))
		type.die = in_type_unit;
	type.kind = kind_of(&type.die);
	if (type.kind == TYPE_STRUCT && die_is_declaration(&type.die))
		complete(inspector, &type.die);

	bool is_address = type.kind == TYPE_POINTER || type.kind == TYPE_REFERENCE;
	if (type.kind != TYPE_ARRAY)
		type.size = die_number(&type.die, DW_AT_byte_size, is_address ? sizeof(void *) : 0);
	type.is_signed = is_signed(&type.die);
	return type;
}

struct type type_of(struct inspector *inspector, Dwarf_Die *die)
{
	Dwarf_Die declared;
	if (!die_follow(die, DW_AT_type, &declared))
		return (struct type){ .name = "void" };
	return type_from_die(inspector, &declared);
}

struct type type_target(struct inspector *inspector, const struct type *type)
{
	Dwarf_Die die = type->die;
	return type->target ? *type->target : type_of(inspector, &die);
}

struct type type_pointer_to(struct inspector *inspector, const struct type *target)
{
	return (struct type){ .kind = TYPE_POINTER,
			      .size = sizeof(void *),
			      .target =
				      inspector_keep(inspector, xmemdup(target, sizeof(*target))) };
}

static struct type find_named(struct inspector *inspector, const char *spelling)
{
	static const char *const keywords[] = { "const ", "struct ", "class ", "union ", "enum " };
	array_each(keyword, keywords, LENGTH(keywords))
		if (starts_with(spelling, *keyword))
			spelling += strlen(*keyword);
	array_each(basic, basic_types, LENGTH(basic_types))
		if (!strcmp((*basic)->name, spelling))
			return **basic;

	const char *last_colon = strrchr(spelling, ':');
	Dwarf_Die die;
	if (find_anywhere(inspector, last_colon ? last_colon + 1 : spelling, spelling, false, &die))
		return type_from_die(inspector, &die);
	inspector_fail(inspector, FAULT_MISTAKE, "there is no type '%s', or there are several",
		       spelling);
	return type_long;
}

struct type type_find(struct inspector *inspector, const char *spelling)
{
	size_t length = strcspn(spelling, "*");
	const char *stars = spelling + length;
	while (length && spelling[length - 1] == ' ')
		length--;
	cleanup_free char *name = xstrndup(spelling, length);
	struct type type = find_named(inspector, name);
	for (; *stars; stars++)
		if (*stars == '*')
			type = type_pointer_to(inspector, &type);
	return type;
}

bool type_is_integer(const struct type *type)
{
	return type->kind == TYPE_SIGNED || type->kind == TYPE_UNSIGNED ||
	       type->kind == TYPE_BOOL || type->kind == TYPE_CHAR || type->kind == TYPE_ENUM;
}
