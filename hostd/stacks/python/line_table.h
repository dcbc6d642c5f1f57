// From a position in a code object's bytecode to its source line.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The table is co_lnotab before Python 3.10, and co_linetable from then on. The position is in
// bytes. Returns the line's distance from the code's first line. An instruction without a line of
// its own gets the line before it.
int32_t python_line_offset(unsigned minor, const uint8_t *table, size_t size, int32_t position);
