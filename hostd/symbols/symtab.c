// The functions of an object, by address and by name.
#include "hostd/symbols/symtab.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/demangle.h"
#include "base/strings.h"

static void load_section(struct symtab *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		int type = GELF_ST_TYPE(entry.st_info);
		const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF ||
		    !name || !*name)
			continue;
		bool is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL;
		int rank = (int)(MIN(strspn(name, "_"), 9) * 2 + is_local) << 16 |
			   (int)strnlen(name, 4096);
		array_push(table->items, table->count,
			   { entry.st_value, entry.st_size, name, rank, type == STT_GNU_IFUNC });
	}
}

static bool load_kind(struct symtab *table, Elf *elf, GElf_Word kind)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == kind)
			load_section(table, elf, section, &header);
	return table->count;
}

// The best alias comes last, where a search ends.
static int compare_symbols(const void *first, const void *second)
{
	const struct symbol *a = first, *b = second;
	return COMPARE(a->address, b->address) ?: COMPARE(!b->size, !a->size) ?:
	       COMPARE(b->rank, a->rank) ?: strcmp(b->name, a->name);
}

void symtab_sort(struct symtab *table)
{
	array_sort(table->items, table->count, sizeof(*table->items), compare_symbols);
}

void symtab_load(struct symtab *table, Elf *elf, Elf *debug, Elf *mini)
{
	table->count = 0;
	if (!load_kind(table, elf, SHT_SYMTAB) && !load_kind(table, debug, SHT_SYMTAB)) {
		load_kind(table, elf, SHT_DYNSYM);
		load_kind(table, mini, SHT_SYMTAB);
	}
	symtab_sort(table);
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
	// Assembly code often gives no size.
	uint64_t start;
	return ehframe_function_start(frames, address, &start) && start == symbol->address ? symbol
											   : NULL;
}

char *symbol_display_name(const struct symbol *symbol, bool with_parameters)
{
	cleanup_free char *unversioned = xstrndup(symbol->name, strcspn(symbol->name, "@"));
	return demangle(unversioned, with_parameters) ?: take_ptr(unversioned);
}

// Every spelling holds the function's own identifier, so that most symbols need no demangling.
static bool may_be_called(const struct symbol *symbol, const char *name)
{
	size_t end = strcspn(name, "(<"), begin = end;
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
		depth += *next == '<';
		if (!depth)
			*kept++ = *next;
		depth -= depth && *next == '>';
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

// The compiler's whole copies of a function are entered like it; its split-off parts are not.
static bool is_part(const struct symbol *symbol)
{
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
