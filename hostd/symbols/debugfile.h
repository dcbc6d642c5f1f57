// Finds the separate debug information of a stripped file, by build id or debuglink.
#pragma once

#include <libelf.h>

// root is the folder that the process sees as /. A file of another build is passed over.
Elf *debugfile_find(Elf *elf, const char *root, const char *path);
