// Where the calling convention has put a function's arguments, at its first instruction.
#pragma once

#include "hostd/inspect/value.h"

// Returns false if the DIE is no parameter of the frame's function, or if its place is not certain.
bool convention_locate(struct inspector *inspector, const struct frame *frame, Dwarf_Die *parameter,
		       struct location *ret);
