// The arguments and local variables of one call of a function.
#pragma once

#include "hostd/inspect/value.h"

struct local {
	const char *name;
	Dwarf_Die die;
	Dwarf_Die enumeration; // only for an enumerator
	bool is_argument;
	bool is_stale; // the compiler describes a copy that the code never updates
};

struct locals {
	struct local *items;
	size_t count;
};

// Returns those that are in scope, innermost block first, without those that others hide. They last
// as long as the inspector.
struct locals locals_of(struct inspector *inspector, const struct activation *activation);
struct value local_value(struct inspector *inspector, const struct activation *activation,
			 const struct local *local);
// Returns the function's name, or NULL if the activation has no debug information.
const char *activation_name(struct inspector *inspector, const struct activation *activation);
// Whether a function's name as the user would write it means the activation's.
bool activation_is_called(struct inspector *inspector, const struct activation *activation,
			  const char *name);
