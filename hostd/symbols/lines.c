// Source lines, from DWARF. Units are indexed here, since clang writes no .debug_aranges.
#include "hostd/symbols/lines.h"

#include <dwarf.h>
#include <limits.h>

#include "base/idset.h"
#include "hostd/symbols/debugfile.h"
#include "hostd/symbols/image.h"
#include "hostd/symbols/package.h"

struct split_units {
	struct package *package; // or NULL
	struct idset sought;	 // the offsets of their skeletons
};

struct unit_range {
	uint64_t begin, end;
	Dwarf_Die unit;
};

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct unit_range *)a)->begin,
		       ((const struct unit_range *)b)->begin);
}

static bool next_unit(const struct lines *lines, Dwarf_CU **position, Dwarf_Die *ret)
{
	return lines->dwarf &&
	       !dwarf_get_units(lines->dwarf, *position, position, NULL, NULL, ret, NULL);
}

static void add_ranges(struct lines *lines, Dwarf_Die *unit)
{
	Dwarf_Addr base, begin, end;
	ptrdiff_t next = dwarf_ranges(unit, 0, &base, &begin, &end);
	while (next > 0) {
		if (begin && begin < end) // the linker moves discarded code to 0
			array_push(lines->ranges, lines->count, { begin, end, *unit });
		next = dwarf_ranges(unit, next, &base, &begin, &end);
	}
}

static Dwarf *open_dwarf(struct lines *lines, Elf *elf)
{
	if (!elf)
		return NULL;
	cleanup_error struct error *err = zstd_sections_unpack(elf, &lines->unpacked);
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (err || (!dwarf && image_has_dwarf(elf)))
		warnings_add(lines->files.warnings,
			     "the debug information of %s cannot be read: %s", lines->files.path,
			     err ? err->message : dwarf_errmsg(-1));
	return dwarf;
}

static void add_other_files(struct lines *lines)
{
	const struct debug_files *files = &lines->files;
	lines->supplement = open_dwarf(lines, files->supplement);
	const char *supplement = debugfile_supplement_name(files->main);
	if (lines->supplement)
		dwarf_setalt(lines->dwarf, lines->supplement);
	else if (supplement && !dwarf_getalt(lines->dwarf))
		warnings_add(files->warnings,
			     "names and types of %s are missing: dwz has moved them to %s, which "
			     "was not "
			     "found\n  Set debug_path to its folder before collecting.",
			     files->path, supplement);

	// libdw 0.188 follows the references of DWARF 5's supplements into the wrong file.
	lines->has_only_lines = image_section(files->main, ".debug_sup", &(GElf_Shdr){ 0 });
	if (lines->has_only_lines)
		warnings_add(
			files->warnings,
			"inlined frames and variables of %s are missing: what dwz -5 has written "
			"cannot be read\n  dwz without -5 writes a form that can.",
			files->path);

	lines->split = NEW(struct split_units, 0);
	cleanup_error struct error *err =
		files->package ? package_open(files->package, &lines->split->package) : NULL;
	if (err)
		warnings_add(files->warnings, "the .dwp file of %s cannot be read: %s", files->path,
			     err->message);
}

Dwarf_Die lines_full_unit(const struct lines *lines, Dwarf_Die *unit)
{
	uint8_t kind = 0;
	dwarf_cu_info(unit->cu, NULL, &kind, NULL, NULL, NULL, NULL, NULL);
	if (kind != DW_UT_skeleton)
		return *unit;
	uint32_t offset = dwarf_dieoffset(unit) & ID_MAX;
	if (lines->split->package && !idset_contains(&lines->split->sought, offset)) {
		idset_add(&lines->split->sought, offset, offset);
		package_link(lines->split->package, unit);
	}
	Dwarf_Die split = { 0 };
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	if (split.addr)
		return split;
	warnings_add(lines->files.warnings,
		     "inlined frames and variables of %s are missing, as its .dwo files were not "
		     "found\n  Put %s.dwp beside it, or set debug_path before collecting.",
		     lines->files.path, path_base(lines->files.path));
	return *unit;
}

void lines_load(struct lines *lines, const struct debug_files *files)
{
	lines->files = *files;
	lines->dwarf = open_dwarf(lines, files->main);
	if (lines->dwarf)
		add_other_files(lines);
	Dwarf_Die unit;
	for (Dwarf_CU *position = NULL; next_unit(lines, &position, &unit);)
		add_ranges(lines, &unit);
	array_sort(lines->ranges, lines->count, sizeof(*lines->ranges), compare_ranges);
}

char *lines_full_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	if (file[0] == '/' || !folder || starts_with(file, folder))
		return xstrdup(file);
	return xasprintf("%s/%s", folder, file);
}

static int compare_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct unit_range *range = item;
	if (address < range->begin)
		return -1;
	return address < range->end ? 0 : 1;
}

Dwarf_Die *lines_unit_at(const struct lines *lines, uint64_t address)
{
	if (!lines->count)
		return NULL;
	struct unit_range *range =
		bsearch(&address, lines->ranges, lines->count, sizeof(*range), compare_address);
	return range ? &range->unit : NULL;
}

bool lines_at(const struct lines *lines, uint64_t address, char **file, int *line, bool *is_start)
{
	Dwarf_Die *unit = lines_unit_at(lines, address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
	const char *source = dwarf_linesrc(row, NULL, NULL);
	Dwarf_Addr start;
	if (!source || dwarf_lineno(row, line) || dwarf_lineaddr(row, &start))
		return false;
	*file = lines_full_path(unit, source);
	*is_start = start == address;
	return true;
}

static bool is_file(Dwarf_Die *unit, const char *source, const char *wanted)
{
	if (!source || strcmp(path_base(source), path_base(wanted)) != 0)
		return false;
	cleanup_free char *path = lines_full_path(unit, source);
	size_t lead = strlen(path) - strlen(wanted);
	return ends_with(path, wanted) && (!lead || path[lead - 1] == '/');
}

// Returns the offset of the innermost function or inlined copy that holds the address, or 0.
static Dwarf_Off copy_at(Dwarf_Die *parent, uint64_t address)
{
	Dwarf_Die child;
	for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		bool holds = dwarf_haspc(&child, address) > 0;
		if (holds || tag == DW_TAG_namespace || tag == DW_TAG_module) {
			Dwarf_Off inner = copy_at(&child, address);
			if (inner)
				return inner;
		}
		if (holds && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine))
			return dwarf_dieoffset(&child);
	}
	return 0;
}

struct search {
	const char *file;
	int wanted;
	int best; // the first line with code at or after the wanted one, so far
	bool file_seen;
	struct addresses *found;
	struct addresses copies; // the function or inlined copy of each address found
};

static void consider(struct search *search, Dwarf_Die *unit, Dwarf_Line *row)
{
	int line;
	bool is_statement, is_end;
	Dwarf_Addr address;
	if (!is_file(unit, dwarf_linesrc(row, NULL, NULL), search->file) ||
	    dwarf_lineno(row, &line) || dwarf_linebeginstatement(row, &is_statement) ||
	    dwarf_lineendsequence(row, &is_end) || dwarf_lineaddr(row, &address))
		return;
	search->file_seen = true;
	if (!is_statement || is_end || line < search->wanted || line > search->best ||
	    dwarf_haspc(unit, address) <= 0)
		return;
	if (line < search->best) {
		search->found->count = 0;
		search->copies.count = 0;
	}
	search->best = line;
	// A line has many rows, of which only the first in each copy is taken.
	Dwarf_Off copy = copy_at(unit, address) ?: dwarf_dieoffset(unit);
	array_each(known, search->copies.items, search->copies.count)
		if (*known == copy)
			return;
	array_push(search->copies.items, search->copies.count, copy);
	array_push(search->found->items, search->found->count, address);
}

bool lines_find(const struct lines *lines, const char *file, int line, struct addresses *ret)
{
	struct search search = { .file = file, .wanted = line, .best = INT_MAX, .found = ret };
	Dwarf_Die unit;
	for (Dwarf_CU *position = NULL; next_unit(lines, &position, &unit);) {
		Dwarf_Lines *rows;
		size_t count;
		if (dwarf_getsrclines(&unit, &rows, &count))
			continue;
		for (size_t i = 0; i < count; i++)
			consider(&search, &unit, dwarf_onesrcline(rows, i));
	}
	free(search.copies.items);
	return search.file_seen;
}

void lines_list_files(const struct lines *lines, struct strings *ret)
{
	Dwarf_Die unit;
	for (Dwarf_CU *position = NULL; next_unit(lines, &position, &unit);)
		if (dwarf_tag(&unit) == DW_TAG_compile_unit && dwarf_diename(&unit))
			array_push(ret->items, ret->count,
				   lines_full_path(&unit, dwarf_diename(&unit)));
}

void lines_clear(struct lines *lines)
{
	dwarf_end(lines->dwarf);
	dwarf_end(lines->supplement);
	unpacked_sections_clear(&lines->unpacked);
	if (lines->split) {
		package_free(lines->split->package);
		idset_clear(&lines->split->sought);
	}
	free(lines->split);
	free(lines->ranges);
	*lines = (struct lines){ 0 };
}
