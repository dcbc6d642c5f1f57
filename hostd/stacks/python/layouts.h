// The layouts of CPython's structs, by version.
#pragma once

#include "hostd/runtime/python.h"
#include "hostd/symbols/space.h"

// Takes a region whose object has an interpreter. That need not have been started.
struct error *python_layout_find(pid_t tid, const struct region *region, struct python_layout *ret);
