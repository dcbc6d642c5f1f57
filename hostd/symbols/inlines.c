// Functions that the compiler has copied into their callers.
#include "hostd/symbols/inlines.h"

#include <dwarf.h>

#include "base/demangle.h"

enum {
	DEEPEST_SCOPE = 200
};

// With split DWARF the unit is only a skeleton, and the rest is in a file of its own.
static bool find_unit(const struct lines *lines, uint64_t address, Dwarf_Die *ret)
{
	Dwarf_Die *unit = lines_unit_at(lines, address);
	if (!unit)
		return false;
	Dwarf_Die split = { 0 };
	uint8_t kind = 0;
	bool is_skeleton = !dwarf_cu_info(unit->cu, NULL, &kind, NULL, &split, NULL, NULL, NULL) &&
			   kind == DW_UT_skeleton;
	*ret = is_skeleton && split.addr ? split : *unit;
	return true;
}

// Finds the outermost function or inlined copy, below `parent`, that holds the address.
static bool find_scope(Dwarf_Die *parent, uint64_t address, Dwarf_Die *ret, int depth)
{
	if (depth > DEEPEST_SCOPE)
		return false;
	Dwarf_Die child;
	for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		bool holds = (is_function || tag == DW_TAG_lexical_block) &&
			     dwarf_haspc(&child, address) > 0;
		if (holds && is_function) {
			*ret = child;
			return true;
		}
		if ((holds || tag == DW_TAG_namespace || tag == DW_TAG_module) &&
		    find_scope(&child, address, ret, depth + 1))
			return true;
	}
	return false;
}

static char *name_of(Dwarf_Die *scope)
{
	Dwarf_Attribute attribute;
	const char *linked =
		dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));
	char *demangled = linked ? demangle(linked, true) : NULL;
	if (demangled)
		return demangled;
	return xstrdup(dwarf_diename(scope) ?: "[inlined]");
}

static void set_call_site(Dwarf_Die *unit, Dwarf_Die *skeleton, Dwarf_Die *scope,
			  struct place *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index = 0, line = 0;
	Dwarf_Files *files = NULL;
	dwarf_formudata(dwarf_attr(scope, DW_AT_call_line, &attribute), &line);
	bool has_file = !dwarf_formudata(dwarf_attr(scope, DW_AT_call_file, &attribute), &index) &&
			!dwarf_getsrcfiles(unit, &files, NULL);
	const char *file = has_file ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
	caller->file = file ? lines_full_path(skeleton, file) : NULL;
	caller->line = (int)line;
}

void inlines_expand(const struct lines *lines, uint64_t address, struct places *places)
{
	Dwarf_Die unit, scope;
	if (!find_unit(lines, address, &unit))
		return;
	scope = unit;
	for (int depth = 0; find_scope(&scope, address, &scope, depth); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		struct place *caller = &places->items[places->count - 1];
		struct place inner = { .function = name_of(&scope),
				       .file = caller->file,
				       .line = caller->line };
		set_call_site(&unit, lines_unit_at(lines, address), &scope, caller);
		array_push(places->items, places->count, inner);
	}
}

// Returns what all copies of one function have in common, or NULL for a function without copies.
static const void *origin_of(Dwarf_Die *scope)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	if (!dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute), &origin))
		return NULL;
	return origin.addr;
}

static size_t count_under(Dwarf_Die *parent, const void *origin, int depth)
{
	if (depth > DEEPEST_SCOPE)
		return 0;
	size_t count = 0;
	Dwarf_Die child;
	for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine && origin_of(&child) == origin)
			count++;
		count += count_under(&child, origin, depth + 1);
	}
	return count;
}

size_t inlines_count_copies(const struct lines *lines, uint64_t address)
{
	Dwarf_Die unit, function;
	if (!find_unit(lines, address, &unit) || !find_scope(&unit, address, &function, 0))
		return 0;
	const void *origin = origin_of(&function);
	return origin ? count_under(&unit, origin, 0) : 0;
}

void place_clear(struct place *place)
{
	free(place->function);
	free(place->file);
}

void places_clear(struct places *places)
{
	array_each(place, places->items, places->count)
		place_clear(place);
	free(places->items);
}
