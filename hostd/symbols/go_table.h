// The table by which Go's runtime knows its functions (.gopclntab), which survives stripping.
// Nothing changes after go_table_load, so this needs no lock. Addresses are those of the file.
#pragma once

#include "base/error.h"
#include "hostd/symbols/inlines.h"
#include "hostd/symbols/symtab.h"

struct go_table {
	bool has_go;		    // also if its table cannot be read
	const struct ehframe *file; // NULL unless the table can be read
	uint64_t text, text_end;    // Go's own code
	uint64_t function_data;	    // where trees of inlined calls are found from; or 0
	uint64_t names, units, files, values, functions; // the table's parts
	uint32_t count;
	bool has_start_lines; // as from Go 1.20 on
};

struct go_function {
	uint64_t entry, end;
	uint64_t record; // its description in the table
	const char *name;
	bool is_outermost;   // a goroutine or a thread begins with it
	bool switches_stack; // its frame has no fixed size
};

// Fails for a file with Go in it whose table cannot be read.
struct error *go_table_load(struct go_table *table, Elf *elf, const struct ehframe *file);
// Returns false if the address is not in Go's own code.
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *ret);
// Returns how far the stack pointer at the address is below that at the function's entry, or -1.
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
			    uint64_t address);
// Adds the function at the address with its line, and then, if wanted, those inlined there.
void go_table_describe(const struct go_table *table, const struct go_function *function,
		       uint64_t address, bool with_inlined, struct places *ret);
void go_table_add_symbols(const struct go_table *table, struct symtab *ret);
