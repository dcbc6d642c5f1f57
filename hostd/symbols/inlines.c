// Functions that the compiler has copied into their callers.
#include "hostd/symbols/inlines.h"

#include <dwarf.h>

#include "hostd/symbols/scopes.h"

enum {
	DEEPEST_SCOPE = 200
};

static void set_call_site(const struct lines *lines, Dwarf_Die *skeleton, Dwarf_Die *scope,
			  struct place *caller)
{
	Dwarf_Die unit = lines_full_unit(lines, skeleton);
	Dwarf_Attribute attribute;
	Dwarf_Word index = 0, line = 0;
	Dwarf_Files *files = NULL;
	dwarf_formudata(dwarf_attr(scope, DW_AT_call_line, &attribute), &line);
	bool has_file = !dwarf_formudata(dwarf_attr(scope, DW_AT_call_file, &attribute), &index) &&
			!dwarf_getsrcfiles(&unit, &files, NULL);
	const char *file = has_file ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
	caller->file = file ? lines_full_path(skeleton, file) : NULL;
	caller->line = (int)line;
}

void inlines_expand(const struct lines *lines, uint64_t address, struct places *places)
{
	cleanup_scopes struct scopes scopes = { 0 };
	scopes_find(lines, address, &scopes);
	array_each(scope, scopes.items, scopes.count) {
		if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		struct place *caller = &places->items[places->count - 1];
		struct place inner = { .function = scope_name(scope),
				       .file = caller->file,
				       .line = caller->line };
		set_call_site(lines, lines_unit_at(lines, address), scope, caller);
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
	cleanup_scopes struct scopes scopes = { 0 };
	scopes_find(lines, address, &scopes);
	if (!scopes.count)
		return 0;
	Dwarf_Die unit = lines_full_unit(lines, lines_unit_at(lines, address));
	const void *origin = origin_of(&scopes.items[0]);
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
