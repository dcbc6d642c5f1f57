// The kernel's functions, from /proc/kallsyms.
#pragma once

#include "hostd/symbols/symtab.h"

bool kallsyms_is_readable(void);
// Returns the text that the symbols' names point into.
char *kallsyms_load(struct symtab *table);
// Returns false for a line that names no code. The name points into the line.
bool kallsyms_parse_line(char *line, struct symbol *ret);
