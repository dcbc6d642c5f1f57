// Symbols that are listed in a text file: /proc/kallsyms, or a JIT compiler's perf-PID.map.
#pragma once

#include "hostd/symbols/symtab.h"
#include <sys/types.h>

struct listed_names {
	char *paths[2]; // through the process's root, and in our /tmp for after the process ends
	uid_t owner;
	bool is_kernel;
	char *text;
	off_t size;
};

struct listed_names *listed_of_kernel(void);
struct listed_names *listed_of_process(pid_t pid);
bool listed_kernel_is_readable(void);
// Reads the file if it is new or has grown.
void listed_update(struct listed_names *listed, struct symtab *table);
// Returns false for a line that names no code. The name points into the line.
bool listed_parse_line(char *line, bool is_kernel, struct symbol *ret);
void listed_free(struct listed_names *listed);
