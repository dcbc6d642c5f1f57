// Reads a program's variables, as its debug information describes them. Nothing in this folder
// writes to the process, or calls its functions.
//
// One evaluator serves two purposes. With a thread at hand it reads registers and memory, and gives
// values. For a condition or a probe it gives a formula instead, which is evaluated at each hit.
//
// The first thing that goes wrong is kept as the inspector's fault. From then on results mean
// nothing, so a caller need check only at the end.
#pragma once

#include "base/strings.h"
#include "hostd/symbols/scopes.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

#define DEBUG_ADVICE "Build it with -g, or install its debug symbols, or set debug_path."

// An object as one process has loaded it.
struct module {
	struct object *object;
	uint64_t bias;
	bool is_libc; // the C or the C++ library
};

enum fault {
	FAULT_NONE,
	FAULT_MISTAKE,	   // the expression does not fit the program
	FAULT_NO_MEMBERS,  // a mistake too: a member was asked of something that has none
	FAULT_NO_NAME,	   // no variable has that name, as seen from this thread
	FAULT_AMBIGUOUS,   // several have it, and none is in scope in this thread
	FAULT_UNAVAILABLE, // the value is optimized out, unreadable or the like
};

struct inspector {
	struct space *space;
	struct module *modules; // the program comes first
	size_t module_count;
	struct strings warnings;
	bool makes_formulas;
	bool looks_further; // also at the C library's locals, and at libraries' private variables

	// The thread that is being inspected. frames.h sets these.
	pid_t tid;
	const Wire__Snapshot *snapshot; // NULL at a place in the code
	struct frame *frames;		// innermost first
	size_t frame_count;
	struct activation *activations; // likewise
	size_t activation_count;

	enum fault fault;
	char *fault_text;
	unsigned depth; // of DWARF expressions that refer to others

	void **scratch, **lasting;
	size_t scratch_count, lasting_count;
	struct memo *memos;
	struct cached_page *pages;
};

// Takes the locks of all of the process's objects, until inspector_close.
void inspector_open(struct inspector *inspector, struct space *space);
void inspector_close(struct inspector *inspector);
#define cleanup_inspector __attribute__((cleanup(inspector_close)))

// Returns NULL for an address in no file's code.
const struct module *inspector_module_at(const struct inspector *inspector, uint64_t address);

// Does nothing if there is a fault already.
void inspector_fail(struct inspector *inspector, enum fault fault, const char *format, ...)
	PRINTF(3, 4);
// Clears the fault, and returns its text; or NULL if there was none.
char *inspector_take_fault(struct inspector *inspector);
void inspector_forget_fault(struct inspector *inspector);
void inspector_warn(struct inspector *inspector, const char *format, ...) PRINTF(2, 3);

// Takes over memory from malloc, and returns it. It lasts until the next inspector_sweep.
void *inspector_keep(struct inspector *inspector, void *memory);
void inspector_sweep(struct inspector *inspector);
// Frees only what has been kept since scratch_count had this value.
void inspector_sweep_back_to(struct inspector *inspector, size_t scratch_count);
// The same for memory that lasts until inspector_close.
void *inspector_keep_for_good(struct inspector *inspector, void *memory);

// Returns the memory for a result that is worth keeping for all threads, under the key that the
// format gives. At the first call with a key, the memory is zeroed and *is_new is true.
void *inspector_memo(struct inspector *inspector, size_t size, bool *is_new, const char *format,
		     ...) PRINTF(4, 5);

// Reads the thread's stack as it was in the snapshot, and other memory as it is now.
bool inspector_read(struct inspector *inspector, uint64_t address, void *bytes, size_t size);
// Returns the 8 bytes at the address, or 0 if they cannot be read.
uint64_t inspector_peek(struct inspector *inspector, uint64_t address);
