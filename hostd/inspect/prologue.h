// Whether a function's frame is there. Compilers describe a variable's slot on the stack as if it
// held the variable from the function's first instruction to its last.
#pragma once

#include "hostd/inspect/frames.h"

// Returns why the frame's slots do not hold their variables now, or NULL if they do.
const char *prologue_why_invalid(const struct frame *frame);
