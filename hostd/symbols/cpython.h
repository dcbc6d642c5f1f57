// The symbols by which a file turns out to hold a CPython interpreter.
#pragma once

#include <gelf.h>
#include <stdbool.h>

// Addresses are those of the file, and 0 for a symbol that this version lacks.
struct cpython_symbols {
	bool has_interpreter;
	uint64_t loop; // the function that runs bytecode
	uint64_t runtime, runtime_size;
	uint64_t code_type, frame_type;
	uint64_t version;
};

void cpython_find_symbols(Elf *elf, struct cpython_symbols *ret);
