// A .dwp file, which holds the split units of a program that was built with -gsplit-dwarf.
//
// libdw before 0.191 reads only single .dwo files, which it opens by the names in their skeleton
// units. It is therefore shown a copy of the package whose section headers select one unit.
#pragma once

#include <elfutils/libdw.h>

#include "base/error.h"

struct package;

// The file must outlast the package.
struct error *package_open(Elf *file, struct package **ret);
// Has libdw link a skeleton unit to its split unit, if the package has that.
void package_link(struct package *package, Dwarf_Die *skeleton);
void package_free(struct package *package);
