// The members and base classes of structs.
#include <dwarf.h>

#include "hostd/inspect/value.h"

enum {
	DEEPEST_BASE = 32
};

bool value_is_part(Dwarf_Die *child)
{
	int tag = dwarf_tag(child);
	return (tag == DW_TAG_member && !die_is_declaration(child)) || tag == DW_TAG_inheritance;
}

// Only the object itself knows where its virtual base class is.
static struct value compute_part(struct inspector *inspector, const struct value *outer,
				 const struct type *type, Dwarf_Attribute *attribute)
{
	struct term object = value_address(inspector, outer);
	struct dwarf_expression expression = { .attribute = *attribute,
					       .frame = frame_of_globals(inspector,
									 inspector->modules),
					       .object = &object,
					       .starts_with_object = true };
	dwarf_getlocation(attribute, &expression.operations, &expression.count);
	return value_in_memory(inspector, outer, type,
			       location_evaluate_number(inspector, &expression));
}

struct value value_part(struct inspector *inspector, const struct value *outer, Dwarf_Die *part)
{
	struct type type = type_of(inspector, part);
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	if (dwarf_attr(part, DW_AT_data_member_location, &attribute) &&
	    dwarf_formudata(&attribute, &offset))
		return compute_part(inspector, outer, &type, &attribute);

	struct value value = value_within(inspector, outer, &type, term_integer((int64_t)offset));
	value.bit_size = die_number(part, DW_AT_bit_size, 0);
	value.bit_offset += die_number(part, DW_AT_data_bit_offset, 0);
	// DWARF 4 counts from the most significant bit of the field's storage.
	if (dwarf_hasattr(part, DW_AT_bit_offset))
		value.bit_offset += 8 * die_number(part, DW_AT_byte_size, type.size) -
				    die_number(part, DW_AT_bit_offset, 0) - value.bit_size;
	return value;
}

// Whether the part's own members count as members of the struct.
static bool is_transparent(Dwarf_Die *part)
{
	const char *name = dwarf_diename(part);
	// gfortran makes the parent of an extended type its first member, under the parent's name.
	Dwarf_Die type;
	if (name && die_is_fortran(part) && die_follow(part, DW_AT_type, &type))
		return !strcmp(name, dwarf_diename(&type) ?: "");
	return !name;
}

// Gives the parts that lead to the member, and returns how many they are; or 0.
static size_t find_path(struct inspector *inspector, const struct type *type, const char *name,
			Dwarf_Die *path, size_t room)
{
	Dwarf_Die die = type->die;
	if (type->kind != TYPE_STRUCT || !room)
		return 0;
	int (*compare)(const char *, const char *) = die_is_fortran(&die) ? strcasecmp : strcmp;
	die_each_child(child, &die) {
		*path = *child;
		if (value_is_part(child) && !compare(dwarf_diename(child) ?: "", name))
			return 1;
	}
	die_each_child(child, &die) {
		if (!value_is_part(child) || !is_transparent(child))
			continue;
		struct type inner = type_of(inspector, child);
		size_t length = find_path(inspector, &inner, name, path + 1, room - 1);
		*path = *child;
		if (length)
			return length + 1;
	}
	return 0;
}

bool value_find_member(struct inspector *inspector, const struct value *outer, const char *name,
		       struct value *ret)
{
	Dwarf_Die path[DEEPEST_BASE];
	size_t length = find_path(inspector, &outer->type, name, path, LENGTH(path));
	struct value value = *outer;
	array_each(part, path, length)
		value = value_part(inspector, &value, part);
	*ret = value;
	return length > 0;
}

static void list_members(struct inspector *inspector, const struct type *type, int depth,
			 struct strings *ret)
{
	Dwarf_Die die = type->die;
	if (type->kind != TYPE_STRUCT || depth == DEEPEST_BASE)
		return;
	die_each_child(child, &die) {
		if (!value_is_part(child))
			continue;
		if (dwarf_diename(child) && !die_flag(child, DW_AT_artificial))
			strings_add(ret, dwarf_diename(child));
		if (is_transparent(child)) {
			struct type inner = type_of(inspector, child);
			list_members(inspector, &inner, depth + 1, ret);
		}
	}
}

void value_list_members(struct inspector *inspector, const struct type *type, struct strings *ret)
{
	list_members(inspector, type, 0, ret);
}
