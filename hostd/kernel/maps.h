// The mappings of a process.
#pragma once

#include "base/error.h"

struct mapping {
	uint64_t begin, end, offset;
	uint64_t device, inode;
	char *path; // "" for anonymous memory; may end in " (deleted)"
	bool is_executable, is_writable;
};

struct maps {
	struct mapping *items;
	size_t count;
};

// Returns false for a line of /proc/PID/maps that is malformed. The path points into the line.
bool maps_parse_line(char *line, struct mapping *ret);
// The first reads only the executable mappings.
struct error *maps_read(pid_t pid, struct maps *ret);
struct error *maps_read_all(pid_t pid, struct maps *ret);
// Whether it is a System V segment that has no key.
bool maps_is_segment(const struct mapping *mapping);
// Returns the mapping that holds the address, or NULL.
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
// Whether the address is mapped to that offset of the file with that inode.
bool maps_has_code(const struct maps *maps, uint64_t address, uint64_t inode, uint64_t offset);
void maps_clear(struct maps *maps);

#define cleanup_maps __attribute__((cleanup(maps_clear)))
