// The source spelling of a symbol.
#pragma once

#include <stdbool.h>

// NULL unless the name is mangled, as by C++, Rust or a Fortran module. The caller frees the
// result.
char *demangle(const char *name, bool with_parameters);
