// The symbols by which a file turns out to hold a CPython interpreter.
#include "hostd/symbols/cpython.h"

#include "hostd/symbols/image.h"

// Every version has this function.
#define SURE_SYMBOL "PyEval_EvalCode"

static void take_symbol(const char *name, const GElf_Sym *symbol, struct cpython_symbols *ret)
{
	const struct {
		const char *name;
		uint64_t *address;
	} wanted[] = { { "_PyEval_EvalFrameDefault", &ret->loop },
		       { "_PyRuntime", &ret->runtime },
		       { "PyCode_Type", &ret->code_type },
		       { "PyFrame_Type", &ret->frame_type },
		       { "Py_Version", &ret->version } };
	array_each(each, wanted, LENGTH(wanted))
		if (!strcmp(each->name, name))
			*each->address = symbol->st_value;
	if (!strcmp(name, "_PyRuntime"))
		ret->runtime_size = symbol->st_size;
	if (!strcmp(name, SURE_SYMBOL))
		ret->has_interpreter = true;
}

static void search_table(Elf *elf, const char *table, struct cpython_symbols *ret)
{
	GElf_Shdr header = { 0 };
	Elf_Data *symbols = elf_getdata(image_section(elf, table, &header), NULL);
	Elf_Data *names = elf_rawdata(elf_getscn(elf, header.sh_link), NULL);
	if (!symbols || !names || !names->d_buf ||
	    !memmem(names->d_buf, names->d_size, SURE_SYMBOL, strlen(SURE_SYMBOL)))
		return;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && symbol.st_shndx != SHN_UNDEF)
			take_symbol(name, &symbol, ret);
	}
}

// A program that embeds the interpreter may export none of it. Its full table can be large, and so
// is read only if it has the section that CPython gives its runtime from 3.10 on.
void cpython_find_symbols(Elf *elf, struct cpython_symbols *ret)
{
	search_table(elf, ".dynsym", ret);
	if (image_section(elf, ".PyRuntime", &(GElf_Shdr){ 0 }) && !(ret->runtime && ret->loop)) {
		ret->has_interpreter = true;
		search_table(elf, ".symtab", ret);
	}
}
