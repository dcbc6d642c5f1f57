// Programs and libraries as processes have them mapped, shared by all who map the same file.
// A file is opened when its mapping is first seen, and read when a name is first wanted.
#pragma once

#include <pthread.h>

#include "base/hash.h"
#include "hostd/proc/maps.h"
#include "hostd/symbols/lines.h"
#include "hostd/symbols/symtab.h"

struct object {
	char *key, *path;
	Elf *elf, *debug; // either may be NULL
	// libelf and libdw are not thread-safe: hold this for all below, and for the two above.
	pthread_mutex_t lock;
	bool has_symtab, has_lines;
	struct symtab symtab;
	struct lines lines;
	UT_hash_handle hh;
};

struct objects {
	struct object *table;
};

// Where an instruction is, in words.
struct place {
	char *function; // "object+0x1a0" where there is no symbol
	char *file;	// or NULL
	int line;
	bool is_boundary; // a function or a line begins right there
};

// Never NULL: an object whose file is out of reach has no names.
struct object *objects_get(struct objects *objects, pid_t pid, const struct mapping *mapping);
void objects_clear(struct objects *objects);

// With the lock held.
const struct symtab *object_symtab(struct object *object);
const struct lines *object_lines(struct object *object);

// These take the lock themselves.
void object_describe(struct object *object, uint64_t offset, struct place *ret);
void place_clear(struct place *place);
