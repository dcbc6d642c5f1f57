// Finds what has a name outside of functions: global and static variables, constants and
// enumerators.
#pragma once

#include "hostd/inspect/value.h"

// Looks first as the activations' code would, in their order, and then in the whole process.
// Returns false if nothing has the name.
bool statics_find(struct inspector *inspector, const struct activation *const *activations,
		  size_t count, const char *name, struct value *ret);
// Adds the names that begin with the prefix, in the program and in the libraries on the stack.
void statics_list(struct inspector *inspector, const char *prefix, struct strings *ret);
// Returns the address of a variable that the program or a library exports, or 0.
uint64_t statics_address_of(struct inspector *inspector, const char *symbol);
