// An index of what an object's DWARF names outside of functions.
#include "hostd/symbols/globals.h"

#include <dwarf.h>

#include "base/hash.h"
#include "hostd/symbols/scopes.h"

enum {
	DEEPEST_SCOPE = 64
};

// C++ declares a variable within its namespace or class, and defines it outside of them.
struct declaration {
	const void *die;
	char *scope;
	UT_hash_handle hh;
};

struct indexer {
	struct globals *globals;
	Dwarf_Die unit;
	struct declaration *declarations;
};

static char *qualify(const char *scope, const char *name)
{
	return *scope ? xasprintf("%s::%s", scope, name) : xstrdup(name);
}

static struct global *add(struct indexer *indexer, Dwarf_Die *die, const char *scope)
{
	const char *name = dwarf_diename(die);
	struct globals *globals = indexer->globals;
	return array_push(globals->items, globals->count,
			  { .name = name,
			    .qualified = qualify(scope, name),
			    .die = *die,
			    .unit = indexer->unit });
}

static void add_variable(struct indexer *indexer, Dwarf_Die *die, const char *scope)
{
	if (die_is_declaration(die) && !dwarf_hasattr(die, DW_AT_const_value)) {
		if (!*scope)
			return;
		struct declaration *declaration =
			NEW(struct declaration, .die = die->addr, .scope = xstrdup(scope));
		HASH_ADD_PTR(indexer->declarations, die, declaration);
		return;
	}
	add(indexer, die, scope);
}

// Gives a definition the scope of its declaration, which may come before or after it.
static void take_declared_scope(struct indexer *indexer, struct global *global)
{
	struct declaration *declaration = NULL;
	Dwarf_Die declared;
	if (die_follow(&global->die, DW_AT_specification, &declared))
		HASH_FIND_PTR(indexer->declarations, &declared.addr, declaration);
	if (!declaration)
		return;
	free(global->qualified);
	global->qualified = qualify(declaration->scope, global->name);
}

static void add_enumerators(struct indexer *indexer, Dwarf_Die *enumeration, const char *scope)
{
	const char *name = dwarf_diename(enumeration);
	bool is_scoped = name && die_flag(enumeration, DW_AT_enum_class);
	cleanup_free char *inner = is_scoped ? qualify(scope, name) : xstrdup(scope);
	die_each_child(child, enumeration)
		if (dwarf_diename(child))
			add(indexer, child, inner)->enumeration = *enumeration;
}

static void add_children(struct indexer *indexer, Dwarf_Die *parent, const char *scope, int depth);

static void add_scope(struct indexer *indexer, Dwarf_Die *die, const char *scope, int depth)
{
	const char *name = dwarf_diename(die);
	cleanup_free char *inner = name ? qualify(scope, name) : xstrdup(scope);
	if (depth < DEEPEST_SCOPE)
		add_children(indexer, die, inner, depth + 1);
}

static void add_children(struct indexer *indexer, Dwarf_Die *parent, const char *scope, int depth)
{
	die_each_child(child, parent) {
		int tag = dwarf_tag(child);
		if (tag == DW_TAG_subprogram)
			continue;
		bool has_name = dwarf_diename(child);
		bool is_defined = has_name && !die_is_declaration(child);
		switch (tag) {
		case DW_TAG_member: // DWARF 4 declares static members so
			if (has_name && !is_defined)
				add_variable(indexer, child, scope);
			break;
		case DW_TAG_variable:
		case DW_TAG_constant:
			if (has_name)
				add_variable(indexer, child, scope);
			break;
		case DW_TAG_enumeration_type:
			add_enumerators(indexer, child, scope);
			__attribute__((fallthrough));
		case DW_TAG_typedef:
		case DW_TAG_base_type:
			if (is_defined)
				add(indexer, child, scope);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			if (is_defined)
				add(indexer, child, scope);
			add_scope(indexer, child, scope, depth);
			break;
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_common_block:
			add_scope(indexer, child, scope, depth);
			break;
		default:
			break;
		}
	}
}

static void declaration_free(struct declaration *declaration)
{
	free(declaration->scope);
	free(declaration);
}

static void add_units(struct indexer *indexer, const struct lines *lines, Dwarf *dwarf)
{
	Dwarf_CU *position = NULL;
	Dwarf_Die unit;
	while (dwarf && !lines->has_only_lines &&
	       !dwarf_get_units(dwarf, position, &position, NULL, NULL, &unit, NULL)) {
		indexer->unit = lines_full_unit(lines, &unit);
		add_children(indexer, &indexer->unit, "", 0);
	}
}

static int compare_globals(const void *first, const void *second)
{
	const struct global *a = first, *b = second;
	return strcmp(a->name, b->name) ?: COMPARE(a->die.addr, b->die.addr);
}

void globals_load(struct globals *globals, const struct lines *lines)
{
	struct indexer indexer = { .globals = globals };
	// dwz moves what several programs share into a file of its own.
	add_units(&indexer, lines, dwarf_getalt(lines->dwarf));
	add_units(&indexer, lines, lines->dwarf);
	array_each(global, globals->items, globals->count)
		take_declared_scope(&indexer, global);
	hash_free(indexer.declarations, declaration_free);
	array_sort(globals->items, globals->count, sizeof(*globals->items), compare_globals);
}

struct globals globals_named(const struct globals *globals, const char *name)
{
	size_t low = 0, high = globals->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (strcmp(globals->items[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < globals->count && !strcmp(globals->items[high].name, name))
		high++;
	if (low == high)
		return (struct globals){ 0 };
	return (struct globals){ globals->items + low, high - low };
}

bool global_is_type(const struct global *global)
{
	Dwarf_Die die = global->die;
	int tag = dwarf_tag(&die);
	return tag != DW_TAG_variable && tag != DW_TAG_member && tag != DW_TAG_constant &&
	       tag != DW_TAG_enumerator;
}

void globals_clear(struct globals *globals)
{
	array_each(global, globals->items, globals->count)
		free(global->qualified);
	free(globals->items);
	*globals = (struct globals){ 0 };
}
