// From what a user types to addresses in a process, and the lists that help them type it.
#pragma once

#include "hostd/symbols/space.h"
#include "protocol/frame.h"

struct sites {
	Wire__Site **items;
	size_t count;
	bool may_change; // libraries that come or go could change the answer
};

// Sorts them by address, and keeps one for each.
void sites_sort_unique(struct sites *sites);
void sites_clear(struct sites *sites);
#define cleanup_sites __attribute__((cleanup(sites_clear)))

// Finds a location: function, library:function, file.c:120 or 0x401000. Finding nothing is no
// error: a library that has it may yet be loaded.
struct error *locate(const struct space *space, const char *location, struct sites *ret);
// Finds a hook's location. A probe's names are globs, and each of its sites gets its own name.
struct error *locate_hook(const struct space *space, const Wire__Hook *hook, struct sites *ret);
// Finds a function in the libraries too, where locate would stop at the program's own.
void locate_everywhere(const struct space *space, const char *function, struct sites *ret);
// Finds a function in glibc's own libraries, or else in a program that has glibc linked into it.
void locate_in_libc(const struct space *space, const char *function, struct sites *ret);
bool locate_is_libc(struct object *object);
// Returns the address of a function of the vDSO, or 0.
uint64_t locate_in_vdso(const struct space *space, const char *function);
// Warns if the function that was found has copies within its callers too.
void locate_mention_copies(const struct space *space, const char *location,
			   const Wire__Breakpoint *located, struct strings *warnings);
// Finds the function that the dynamic loader calls whenever it has loaded or unloaded something.
void locate_loader(const struct space *space, struct sites *ret);
void locate_list(const struct space *space, const Wire__Symbols *request, Wire__Reply *reply);
