// The functions, inlined copies and blocks that hold an instruction.
#include "hostd/symbols/scopes.h"

#include <dwarf.h>

#include "base/demangle.h"

enum {
	DEEPEST_SCOPE = 200
};

bool die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag = false;
	dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag);
	return flag;
}

bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), ret);
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number))
		return otherwise;
	return number;
}

const char *die_symbol(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
		return dwarf_formstring(&attribute);
	return dwarf_diename(die);
}

bool die_is_fortran(Dwarf_Die *die)
{
	Dwarf_Die unit;
	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return false;
	switch (dwarf_srclang(&unit)) {
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return true;
	default:
		return false;
	}
}

bool die_is_from_gcc(Dwarf_Die *die)
{
	Dwarf_Die unit;
	Dwarf_Attribute attribute;
	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return false;
	const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
	return producer && starts_with(producer, "GNU ");
}

bool die_is_declaration(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_declaration);
}

bool scope_is_function(Dwarf_Die *scope)
{
	int tag = dwarf_tag(scope);
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

char *scope_name(Dwarf_Die *function)
{
	const char *symbol = die_symbol(function);
	char *demangled = symbol ? demangle(symbol, true) : NULL;
	if (demangled)
		return demangled;
	return xstrdup(dwarf_diename(function) ?: "[inlined]");
}

// A function may be described within another one, whose code lies elsewhere: so are OpenMP's
// regions, Fortran's internal procedures and C++'s lambdas. Only a thorough search finds those.
static bool find_function(Dwarf_Die *parent, uint64_t address, bool is_thorough, int depth,
			  Dwarf_Die *ret)
{
	if (depth > DEEPEST_SCOPE)
		return false;
	die_each_child(child, parent) {
		int tag = dwarf_tag(child);
		if (tag == DW_TAG_subprogram && dwarf_haspc(child, address) > 0) {
			*ret = *child;
			return true;
		}
		bool may_hold = is_thorough || tag == DW_TAG_namespace || tag == DW_TAG_module;
		if (may_hold && find_function(child, address, is_thorough, depth + 1, ret))
			return true;
	}
	return false;
}

static bool find_inner(Dwarf_Die *parent, uint64_t address, Dwarf_Die *ret)
{
	die_each_child(child, parent) {
		int tag = dwarf_tag(child);
		bool is_scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
		if (is_scope && dwarf_haspc(child, address) > 0) {
			*ret = *child;
			return true;
		}
	}
	return false;
}

void scopes_find(const struct lines *lines, uint64_t address, struct scopes *ret)
{
	Dwarf_Die *skeleton = lines_unit_at(lines, address);
	if (!skeleton || lines->has_only_lines)
		return;
	Dwarf_Die unit = lines_full_unit(lines, skeleton);
	Dwarf_Die scope;
	if (!find_function(&unit, address, false, 0, &scope) &&
	    !find_function(&unit, address, true, 0, &scope))
		return;
	do
		array_push(ret->items, ret->count, scope);
	while (ret->count < DEEPEST_SCOPE && find_inner(&scope, address, &scope));
}

void scopes_clear(struct scopes *scopes)
{
	free(scopes->items);
	*scopes = (struct scopes){ 0 };
}
