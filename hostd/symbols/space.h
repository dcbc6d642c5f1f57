// The code in one process's address space: from an address to an object and an offset in its file.
#pragma once

#include "hostd/symbols/object.h"

struct region {
	uint64_t begin, end, offset, inode;
	struct object *object;
	uint64_t bias; // added to a symbol's address, gives its address in the process
};

struct space {
	struct objects *objects;
	pid_t pid;
	struct region *regions; // sorted, and not overlapping
	size_t count;
	int64_t read_at;
	// libunwind's cache of rules for these addresses, or NULL before the first stack is
	// unwound. It goes when the regions change.
	struct unw_addr_space *unwinder;
	void (*free_unwinder)(struct unw_addr_space *unwinder);
	// What hostd/stacks has read of hooks' arenas, or NULL. It goes when the regions change.
	struct known_arenas *arenas;
	void (*free_arenas)(struct known_arenas *arenas);
	// What hostd/stacks knows of the process's Python interpreter, or NULL before it has
	// looked.
	struct python *python;
	void (*free_python)(struct python *python);
	uint64_t changes;	   // of the regions, so far
	struct perf_map *perf_map; // NULL until a name is first wanted
};

// Reads the mappings anew. Those of a process that has ended are kept, for its last samples.
void space_refresh(struct space *space);
// Calls space_refresh unless the mappings have just been read, and returns whether it did. This is
// for callers that get no perf records of new mappings.
bool space_keep_fresh(struct space *space);
// Adds a mapping, over whatever was there.
void space_map(struct space *space, const struct mapping *mapping);
const struct region *space_find(const struct space *space, uint64_t address);
// Like space_find, but first reads the mappings anew if the address is outside all known code. It
// may be in a library or an arena that has just been mapped.
const struct region *space_find_fresh(struct space *space, uint64_t address);
// Returns the name that the process's perf map gives the code at the address, or NULL. It lasts
// until the next call.
const char *space_find_listed(struct space *space, uint64_t address);
bool space_has_go(const struct space *space);
void space_clear(struct space *space);

static inline uint64_t region_offset(const struct region *region, uint64_t address)
{
	return region->offset + (address - region->begin);
}
