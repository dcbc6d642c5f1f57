// From the DIE of a variable, an argument or a constant to its value.
#pragma once

#include "hostd/inspect/value.h"

struct value variable_value(struct inspector *inspector, const struct frame *frame, Dwarf_Die *die);
// Reads a variable that another's description refers to, such as an array's bound.
struct term variable_number(struct inspector *inspector, const struct frame *frame, Dwarf_Die *die);
// Returns the value of an enumerator.
struct value variable_of_enumerator(struct inspector *inspector, Dwarf_Die *enumeration,
				    Dwarf_Die *enumerator);
