// The functions of an object, by address and by name.
#include "hostd/symbols/symtab.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/demangle.h"
#include "base/strings.h"

// Of aliases, prefers the one with the fewest leading underscores, then a global one, then the
// shortest.
static int rank_alias(const char *name, bool is_local)
{
	int obscurity = 2 * (int)MIN(strspn(name, "_"), 9);
	if (is_local)
		obscurity++;
	return obscurity << 16 | (int)strnlen(name, 4096);
}

// These have a bit for each type of symbol.
enum symbol_types {
	FUNCTIONS = 1 << STT_FUNC | 1 << STT_GNU_IFUNC,
	VARIABLES = 1 << STT_OBJECT,
	THREAD_LOCALS = 1 << STT_TLS,
	LABELS = 1 << STT_NOTYPE,
};

// Assembly code often gives its symbols no size, and no type. In a full table, a function without a
// size ends where the next begins, which symtab_at minds, or else with its section.
static void complete_symbol(Elf *elf, GElf_Sym *entry)
{
	bool is_label = GELF_ST_TYPE(entry->st_info) == STT_NOTYPE &&
			GELF_ST_BIND(entry->st_info) == STB_GLOBAL;
	GElf_Shdr section;
	if (entry->st_size || (!is_label && GELF_ST_TYPE(entry->st_info) != STT_FUNC) ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    entry->st_value - section.sh_addr >= section.sh_size)
		return;
	entry->st_info = GELF_ST_INFO(GELF_ST_BIND(entry->st_info), STT_FUNC);
	entry->st_size = section.sh_addr + section.sh_size - entry->st_value;
}

static void load_section(struct symtab *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
			 enum symbol_types types)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		uint64_t size = entry.st_size;
		bool is_label = GELF_ST_TYPE(entry.st_info) == STT_NOTYPE;
		if (header->sh_type == SHT_SYMTAB)
			complete_symbol(elf, &entry);
		int type = GELF_ST_TYPE(entry.st_info);
		const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
		if (!(types & 1 << type) || entry.st_shndx == SHN_UNDEF || !name || !*name)
			continue;
		bool is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL;
		array_push(table->items, table->count,
			   { .address = entry.st_value,
			     .size = size,
			     .reach = entry.st_size,
			     .name = name,
			     .rank = rank_alias(name, is_local),
			     .is_indirect = type == STT_GNU_IFUNC,
			     .is_label = is_label,
			     .is_local = is_local });
	}
}

static bool load_kind(struct symtab *table, Elf *elf, GElf_Word kind, enum symbol_types types)
{
	GElf_Shdr header;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section))
		if (gelf_getshdr(section, &header) && header.sh_type == kind)
			load_section(table, elf, section, &header, types);
	return table->count;
}

// The best alias comes last, where a search ends.
static int compare_symbols(const void *first, const void *second)
{
	const struct symbol *a = first, *b = second;
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (!a->size && b->size)
		return -1;
	if (a->size && !b->size)
		return 1;
	if (a->rank != b->rank)
		return COMPARE(b->rank, a->rank);
	return strcmp(b->name, a->name);
}

void symtab_sort(struct symtab *table)
{
	array_sort(table->items, table->count, sizeof(*table->items), compare_symbols);
}

// A label counts as a function only where no other begins or goes on.
static void drop_inner_labels(struct symtab *table)
{
	size_t kept = 0;
	uint64_t covered_to = 0;
	array_each(symbol, table->items, table->count) {
		if (symbol->is_label && symbol->address < covered_to)
			continue;
		covered_to = MAX(covered_to, symbol->address + MAX(symbol->size, 1));
		table->items[kept++] = *symbol;
	}
	table->count = kept;
}

static void load(struct symtab *table, Elf *elf, Elf *debug, Elf *mini, enum symbol_types types)
{
	table->count = 0;
	if (!load_kind(table, elf, SHT_SYMTAB, types) &&
	    !load_kind(table, debug, SHT_SYMTAB, types)) {
		load_kind(table, elf, SHT_DYNSYM, types);
		load_kind(table, mini, SHT_SYMTAB, types);
	}
	symtab_sort(table);
	drop_inner_labels(table);
}

void symtab_load(struct symtab *table, Elf *elf, Elf *debug, Elf *mini)
{
	load(table, elf, debug, mini, FUNCTIONS);
}

void symtab_load_variables(struct symtab *table, Elf *elf, Elf *debug)
{
	load(table, elf, debug, NULL, VARIABLES);
}

void symtab_load_thread_locals(struct symtab *table, Elf *elf, Elf *debug)
{
	load(table, elf, debug, NULL, THREAD_LOCALS);
}

void symtab_load_data_in_code(struct symtab *table, Elf *elf, Elf *debug)
{
	struct symtab labels = { 0 };
	if (!load_kind(&labels, elf, SHT_SYMTAB, LABELS))
		load_kind(&labels, debug, SHT_SYMTAB, LABELS);
	symtab_sort(&labels);
	table->count = 0;
	struct symbol *data = NULL;
	array_each(label, labels.items, labels.count) {
		if (data && starts_with(label->name, "$x")) {
			data->size = label->address - data->address;
			data = NULL;
		} else if (!data && starts_with(label->name, "$d")) {
			data = array_push(table->items, table->count,
					  { .address = label->address, .size = UINT32_MAX });
		}
	}
	free(labels.items);
}

const struct symbol *symtab_at(const struct symtab *table, const struct ehframe *frames,
			       uint64_t address)
{
	size_t low = 0, high = table->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (table->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	const struct symbol *symbol = &table->items[low - 1];
	if (address - symbol->address < MAX(symbol->size, 1))
		return symbol;
	// Code with an unwind entry of its own is another function, whose symbol has been stripped.
	uint64_t start;
	if (ehframe_function_start(frames, address, &start))
		return start == symbol->address ? symbol : NULL;
	return address - symbol->address < symbol->reach ? symbol : NULL;
}

char *symbol_display_name(const struct symbol *symbol, bool with_parameters)
{
	if (symbol->is_go)
		return xstrdup(symbol->name);
	cleanup_free char *unversioned = xstrndup(symbol->name, strcspn(symbol->name, "@"));
	return demangle(unversioned, with_parameters) ?: take_ptr(unversioned);
}

// A quick test that spares most symbols the demangling: a mangled name contains the function's own
// identifier, except for an operator.
static bool may_be_called(const struct symbol *symbol, const char *name)
{
	size_t end = strcspn(name, "(<");
	size_t begin = end;
	while (begin && (isalnum((unsigned char)name[begin - 1]) || name[begin - 1] == '_'))
		begin--;
	return strstr(name, "operator") ||
	       memmem(symbol->name, strlen(symbol->name), name + begin, end - begin);
}

static void drop_template_arguments(char *name)
{
	int depth = 0;
	char *kept = name;
	for (const char *next = name; *next; next++) {
		if (*next == '<')
			depth++;
		if (!depth)
			*kept++ = *next;
		else if (*next == '>')
			depth--;
	}
	*kept = '\0';
}

// Leading scopes may be left out, as may the result type of a template.
static bool ends_with_name(const char *spelling, const char *name)
{
	size_t lead = strlen(spelling) - strlen(name);
	return ends_with(spelling, name) &&
	       (!lead || spelling[lead - 1] == ':' || spelling[lead - 1] == ' ');
}

// Whether the symbol is a part that the compiler has split off a function. Entering one is no call
// of the function, whereas entering a whole copy such as f.constprop.0 is.
static bool is_part(const struct symbol *symbol)
{
	if (symbol->is_go)
		return false;
	return strstr(symbol->name, ".cold") || strstr(symbol->name, ".part.") ||
	       strstr(symbol->name, "._omp_fn.");
}

bool symbol_matches(const struct symbol *symbol, const char *glob)
{
	cleanup_free char *name = symbol_display_name(symbol, false);
	return !is_part(symbol) && !fnmatch(glob, name, 0);
}

bool symbol_is_called(const struct symbol *symbol, const char *name)
{
	if (symbol->is_go)
		return !strcmp(symbol->name, name);
	if (!may_be_called(symbol, name))
		return false;
	if (!strcmp(symbol->name, name))
		return true;

	if (is_part(symbol))
		return false;
	cleanup_free char *plain = xstrndup(symbol->name, strcspn(symbol->name, "@."));
	cleanup_free char *spelling = demangle(plain, strchr(name, '('));
	if (!spelling) {
		// Fortran adds an underscore.
		return !strcmp(plain, name) ||
		       (starts_with(plain, name) && !strcmp(plain + strlen(name), "_"));
	}
	if (strstr(spelling, "thunk to "))
		return false;
	if (!strchr(name, '<') && !strstr(spelling, "operator"))
		drop_template_arguments(spelling);
	return ends_with_name(spelling, name);
}
