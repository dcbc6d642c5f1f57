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

// Returns false for a line of /proc/PID/maps that is malformed or not executable. The path points
// into the line.
bool maps_parse_line(char *line, struct mapping *ret);
struct error *maps_read(pid_t pid, struct maps *ret);
// Returns the mapping that holds the address, or NULL.
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
// Whether the address is mapped to that offset of the file with that inode.
bool maps_has_code(const struct maps *maps, uint64_t address, uint64_t inode, uint64_t offset);
void maps_clear(struct maps *maps);

#define cleanup_maps __attribute__((cleanup(maps_clear)))
