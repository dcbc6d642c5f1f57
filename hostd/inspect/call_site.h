// What a caller has passed to a function, from DWARF's call sites. Optimized code often keeps no
// other copy of an argument.
#pragma once

#include "hostd/inspect/location.h"

// Returns what a register held at the entry to the frame's function. The expression names it.
struct term call_site_entry_value(struct inspector *inspector,
				  const struct dwarf_expression *of_register);
// The same for a parameter that the compiler has removed from the function.
struct term call_site_parameter(struct inspector *inspector, const struct frame *frame,
				Dwarf_Die *parameter);
// Returns the name of the function that the frame is calling, or NULL if DWARF does not say.
const char *call_site_callee(const struct frame *caller);
// Returns what the frame has passed to that function in a register.
struct term call_site_argument(struct inspector *inspector, const struct frame *caller,
			       unsigned number);
