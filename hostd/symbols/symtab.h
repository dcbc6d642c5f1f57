// The functions of an object, by address and by name.
#pragma once

#include <gelf.h>

#include "base/alloc.h"
#include "hostd/symbols/ehframe.h"

struct symbol {
	uint64_t address, size;
	uint64_t reach;	  // how far it may extend if it has no size
	const char *name; // as in the file
	int rank;	  // among aliases, the lowest is shown
	bool is_indirect; // an IFUNC: its code only chooses the real function
	bool is_label;	  // it has no type, and may lie within a function
	bool is_go;	  // its name is as in the source, with its package
	bool is_local;	  // only its own source file, or its own object, can use it
};

struct symtab {
	struct symbol *items;
	size_t count;
};

// Any of the files may be NULL.
void symtab_load(struct symtab *table, Elf *elf, Elf *debug, Elf *mini);
// Loads the variables in place of the functions.
void symtab_load_variables(struct symtab *table, Elf *elf, Elf *debug);
// Loads the thread-local variables, whose addresses are offsets in their block.
void symtab_load_thread_locals(struct symtab *table, Elf *elf, Elf *debug);
// Loads the stretches of data amid the code, which arm64's assemblers mark with $d and end with $x.
void symtab_load_data_in_code(struct symtab *table, Elf *elf, Elf *debug);
void symtab_sort(struct symtab *table);
// Returns the function that holds an address, or NULL: never one that merely lies before it.
const struct symbol *symtab_at(const struct symtab *table, const struct ehframe *frames,
			       uint64_t address);
char *symbol_display_name(const struct symbol *symbol, bool with_parameters);
// Whether a name as the user would write it in the source means this symbol.
bool symbol_is_called(const struct symbol *symbol, const char *name);
bool symbol_matches(const struct symbol *symbol, const char *glob);
