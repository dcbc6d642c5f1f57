// Programs and libraries as processes have them mapped, shared by all who map the same file.
// A file is opened when its mapping is first seen, and read when a name is first wanted.
#pragma once

#include <pthread.h>

#include "base/frames.h"
#include "base/hash.h"
#include "hostd/kernel/maps.h"
#include "hostd/symbols/cpython.h"
#include "hostd/symbols/globals.h"
#include "hostd/symbols/go_table.h"
#include "hostd/symbols/inlines.h"
#include "hostd/symbols/symtab.h"

struct object {
	char *key, *path;
	struct ehframe frames;
	struct go_table go;
	struct cpython_symbols cpython;
	struct warnings *warnings;
	bool is_kernel;
	bool has_debug_frame; // only the agent's main thread uses this
	uint16_t version;     // grows when debug information adds to the object's names
	Elf *elf, *debug;     // either may be NULL
	// libelf and libdw are not thread-safe: hold this to use elf, debug or any field below. Its
	// holder may take it again.
	pthread_mutex_t lock;
	bool is_arena; // it stands for the code of in-process hooks
	bool has_symtab, has_variables, has_data_in_code, has_lines, has_globals;
	struct symtab symtab, variables, data_in_code;
	struct kept_name *kept_names; // only the agent's main thread uses this
	Elf *mini;		      // MiniDebugInfo, unpacked into mini_bytes
	void *mini_bytes;
	char *debug_path;	   // or NULL
	Elf *supplement, *package; // as in struct debug_files
	char *kernel_names;
	struct lines lines;
	struct globals globals;
	Dwarf_CFI *call_frames; // of .eh_frame, as libdw reads it; or NULL
	UT_hash_handle hh;
};

struct objects {
	struct object *table;
	struct object *kernel, *arenas, *python;
	struct strings debug_paths; // the user's folders and files
	int upload; // the descriptor of the latest debug file that the shell has sent
	struct warnings warnings;
};

// Never returns NULL: an object whose file is out of reach has no names.
struct object *objects_get(struct objects *objects, pid_t pid, const struct mapping *mapping);
void objects_clear(struct objects *objects);
// The kernel's object takes addresses where others take file offsets.
struct object *objects_kernel(struct objects *objects);
// The one object for all arenas of in-process hooks.
struct object *objects_arenas(struct objects *objects);
// The one object for all of Python's frames.
struct object *objects_python(struct objects *objects);

// Returns a copy of the name that lasts as long as the object. Equal names share one.
const char *object_keep_name(struct object *object, const char *name);

// Call these with the object's lock held.
const struct symtab *object_symtab(struct object *object);
const struct symtab *object_variables(struct object *object);
// Whether the symbol table says that an address in the code holds data.
bool object_has_data_at(struct object *object, uint64_t address);
// Gives a thread-local variable's offset in its block, if exactly one has that symbol.
bool object_find_thread_local(struct object *object, const char *name, uint64_t *ret);
const struct lines *object_lines(struct object *object);
const struct globals *object_globals(struct object *object);
// Returns the unwind rules at an address, which the caller frees; or NULL.
Dwarf_Frame *object_frame_rules(struct object *object, uint64_t address);
// Looks for separate debug information, also under that thread's root. Returns whether the object
// now has any.
bool object_find_debug(struct objects *objects, struct object *object, pid_t tid);

// These take the lock themselves.
void object_describe(struct object *object, uint64_t offset, struct place *ret);
// Adds the place that object_describe gives, and then, if wanted, the functions inlined there.
void object_describe_all(struct object *object, uint64_t offset, bool with_inlined,
			 struct places *ret);
// Returns the address of the function that has this very symbol, or 0.
uint64_t object_find_function(struct object *object, const char *name);
