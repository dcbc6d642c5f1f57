// The stack on which DWARF's expressions compute. Only location.c uses this.
#pragma once

#include "hostd/inspect/location.h"

enum {
	MACHINE_STACK = 64
};

struct stacked {
	struct term term;
	size_t size; // of its type, or 0 for DWARF's generic type
	bool is_unsigned;
};

struct machine {
	struct inspector *inspector;
	const struct dwarf_expression *expression;
	struct stacked stack[MACHINE_STACK];
	size_t count;
};

void machine_push(struct machine *machine, struct term term);
struct stacked machine_pop(struct machine *machine);
// Does an operation that needs only the stack and memory.
void machine_compute(struct machine *machine, const Dwarf_Op *operation);
// Gives the bits on top of the stack the type that the operation names.
void machine_reinterpret(struct machine *machine, const Dwarf_Op *operation);
// Gives the DIE that an operation names, or fails.
bool machine_find_die(struct machine *machine, const Dwarf_Op *operation, Dwarf_Die *ret);
// Fails, as the operation is not understood.
void machine_refuse(struct machine *machine, const Dwarf_Op *operation);
