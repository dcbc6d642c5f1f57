// Programs and libraries as processes have them mapped, shared by all who map the same file.
// A file is opened when its mapping is first seen, and read when a name is first wanted.
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "hostd/kernel/maps.h"
#include "hostd/symbols/inlines.h"
#include "hostd/symbols/listed.h"

struct object {
	char *key, *path;
	struct ehframe frames;
	uint16_t version; // of its names, which debug information may add to
	Elf *elf, *debug; // either may be NULL
	// libelf and libdw are not thread-safe: hold this for all below, and for the two above.
	pthread_mutex_t lock;
	bool has_symtab, has_lines;
	struct symtab symtab;
	Elf *mini;
	void *mini_bytes;
	struct listed_names *listed; // in place of a file
	struct lines lines;
	UT_hash_handle hh;
};

struct objects {
	struct object *table;
	struct object *kernel;
	struct strings debug_paths; // the user's folders and files
	int upload;		    // the last of those that the shell has sent
	struct strings stale;	    // debug files that were refused
	size_t stale_told;
};

// Never NULL: an object whose file is out of reach has no names.
struct object *objects_get(struct objects *objects, pid_t pid, const struct mapping *mapping);
void objects_clear(struct objects *objects);
// Its offsets are addresses.
struct object *objects_kernel(struct objects *objects);
void objects_take_warnings(struct objects *objects, struct strings *ret);

// With the lock held.
const struct symtab *object_symtab(struct object *object);
const struct lines *object_lines(struct object *object);
// Looks again, through that thread. Gives whether it now has debug information.
bool object_find_debug(struct objects *objects, struct object *object, pid_t tid);

// These take the lock themselves.
void object_describe(struct object *object, uint64_t offset, struct place *ret);
// The same place first, and then, if wanted, what is inlined there.
void object_describe_all(struct object *object, uint64_t offset, bool with_inlined,
			 struct places *ret);
// The address of a name in its list, or 0.
uint64_t object_find_listed(struct object *object, const char *name);
