// The names of types, much as their source has them.
#include <dwarf.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "hostd/inspect/type.h"

enum {
	DEEPEST_TYPE = 32,
	LONGEST_NAME = 512
};

static void write_qualified_name(Dwarf_Die *die, char ret[LONGEST_NAME])
{
	cleanup_buffer struct buffer name = { 0 };
	cleanup_free Dwarf_Die *scopes = NULL;
	// The DIE itself comes first, and its unit last.
	for (int i = dwarf_getscopes_die(die, &scopes) - 2; i > 0; i--) {
		const char *scope = dwarf_diename(&scopes[i]);
		int tag = dwarf_tag(&scopes[i]);
		if (scope && tag != DW_TAG_subprogram)
			buffer_printf(&name, "%s::", scope);
	}
	snprintf(ret, LONGEST_NAME, "%s%s", buffer_text(&name), dwarf_diename(die) ?: "{...}");
}

const char *type_qualified_name(struct inspector *inspector, Dwarf_Die *die)
{
	bool is_new;
	char *name = inspector_memo(inspector, LONGEST_NAME, &is_new, "name %p", die->addr);
	if (is_new)
		write_qualified_name(die, name);
	return name;
}

// Writes the bounds that are constant, as in [4][] or (4,:).
static void write_dimensions(Dwarf_Die *array, struct buffer *text)
{
	bool is_fortran = die_is_fortran(array);
	const char *separator = "(";
	die_each_child(range, array) {
		uint64_t lower = die_number(range, DW_AT_lower_bound, is_fortran);
		uint64_t upper = die_number(range, DW_AT_upper_bound, lower - 1);
		uint64_t count = die_number(range, DW_AT_count, upper - lower + 1);
		buffer_printf(text, "%s", is_fortran ? separator : "[");
		if (count && lower != is_fortran)
			buffer_printf(text, "%" PRId64 ":%" PRId64, lower, upper);
		else if (count)
			buffer_printf(text, "%" PRIu64, count);
		else if (is_fortran)
			buffer_printf(text, ":");
		if (!is_fortran)
			buffer_printf(text, "]");
		separator = ",";
	}
	if (is_fortran)
		buffer_printf(text, ")");
}

static void write_type(struct inspector *inspector, Dwarf_Die *type, int depth,
		       struct buffer *text);

static void write_target(struct inspector *inspector, Dwarf_Die *type, int depth,
			 struct buffer *text)
{
	Dwarf_Die target;
	if (depth < DEEPEST_TYPE && die_follow(type, DW_AT_type, &target))
		write_type(inspector, &target, depth + 1, text);
	else
		buffer_printf(text, "void");
}

static void write_pointer_mark(const char *mark, struct buffer *text)
{
	buffer_printf(text, "%s%s", ends_with(buffer_text(text), "*") ? "" : " ", mark);
}

static bool is_pointer_below(Dwarf_Die *qualifier)
{
	Dwarf_Die target;
	return die_follow(qualifier, DW_AT_type, &target) &&
	       dwarf_tag(&target) == DW_TAG_pointer_type;
}

static const char *keyword_of(Dwarf_Die *type)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(type, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	if (language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
	    language != DW_LANG_C11)
		return "";
	switch (dwarf_tag(type)) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

static void write_type(struct inspector *inspector, Dwarf_Die *type, int depth, struct buffer *text)
{
	switch (dwarf_tag(type)) {
	case DW_TAG_const_type:
		if (!is_pointer_below(type))
			buffer_printf(text, "const ");
		write_target(inspector, type, depth, text);
		break;
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		write_target(inspector, type, depth, text);
		break;
	case DW_TAG_pointer_type:
		write_target(inspector, type, depth, text);
		write_pointer_mark("*", text);
		break;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		write_target(inspector, type, depth, text);
		write_pointer_mark("&", text);
		break;
	case DW_TAG_array_type:
		write_target(inspector, type, depth, text);
		write_dimensions(type, text);
		break;
	case DW_TAG_subroutine_type:
		buffer_printf(text, "function");
		break;
	case DW_TAG_string_type:
		buffer_printf(text, "character");
		break;
	case DW_TAG_base_type:
		buffer_printf(text, "%s", dwarf_diename(type) ?: "?");
		break;
	default:
		buffer_printf(text, "%s%s", keyword_of(type), type_qualified_name(inspector, type));
	}
}

const char *type_name(struct inspector *inspector, const struct type *type)
{
	if (type->name)
		return type->name;
	struct buffer text = { 0 };
	Dwarf_Die declared = type->declared;
	if (type->target) {
		buffer_printf(&text, "%s", type_name(inspector, type->target));
		write_pointer_mark("*", &text);
	} else if (declared.addr) {
		write_type(inspector, &declared, 0, &text);
	}
	return inspector_keep(inspector, buffer_take(&text));
}
