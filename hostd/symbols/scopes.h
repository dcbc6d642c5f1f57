// The functions, inlined copies and blocks that hold an instruction, from DWARF.
#pragma once

#include "hostd/symbols/lines.h"

// Outermost first. The first is the function whose code it is.
struct scopes {
	Dwarf_Die *items;
	size_t count;
};

// Gives none for code that has no debug information.
void scopes_find(const struct lines *lines, uint64_t address, struct scopes *ret);
void scopes_clear(struct scopes *scopes);
#define cleanup_scopes __attribute__((cleanup(scopes_clear)))

// Whether the scope is a function or an inlined copy of one, and not a block.
bool scope_is_function(Dwarf_Die *scope);
// Returns a function's name as stacks show it.
char *scope_name(Dwarf_Die *function);

// Visits the children of a DIE.
#define die_each_child(child, parent)                                                              \
	for (Dwarf_Die child##_die,                                                                \
	     *child = dwarf_child(parent, &child##_die) ? NULL : &child##_die;                     \
	     child; child = dwarf_siblingof(child, child) ? NULL : child)

// These also see the attributes that a DIE has from its declaration or its abstract origin.
bool die_flag(Dwarf_Die *die, unsigned name);
bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret);
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
// Returns the name of the DIE's symbol, or NULL.
const char *die_symbol(Dwarf_Die *die);
bool die_is_fortran(Dwarf_Die *die);
bool die_is_from_gcc(Dwarf_Die *die);
// Whether the DIE itself only declares something that is defined elsewhere.
bool die_is_declaration(Dwarf_Die *die);
