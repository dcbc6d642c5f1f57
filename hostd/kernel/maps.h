// The executable mappings of a process.
#pragma once

#include "base/error.h"

struct mapping {
	uint64_t begin, end, offset;
	uint64_t device, inode;
	char *path; // "" for anonymous memory; may end in " (deleted)"
};

struct maps {
	struct mapping *items;
	size_t count;
};

// False for a line that is malformed or not executable. The path points into the line.
bool maps_parse_line(char *line, struct mapping *ret);
struct error *maps_read(pid_t pid, struct maps *ret);
void maps_clear(struct maps *maps);

#define cleanup_maps __attribute__((cleanup(maps_clear)))
