// The functions in which glibc makes I/O system calls, and what else in a process makes such calls.
#pragma once

#include "hostd/code/layout.h"
#include "hostd/runtime/segment.h"
#include "hostd/symbols/space.h"

struct wrapper {
	uint64_t address;
	const char *name;
	enum {
		WRAPS_ONE_CALL,
		WRAPS_ANY_CALL, // syscall(2)
		ONLY_CLOSES,	// it is no I/O call, but replaces or closes descriptors
	} role;
	struct io_wrapper call;
	uint8_t closed; // the argument with a descriptor that it closes, ALL_DESCRIPTORS or
			// NO_ARGUMENT
};

struct wrappers {
	struct wrapper *items;
	size_t count;
	uint64_t errno_location;
};

// Fails if the process's C library is not one whose wrappers are known.
struct error *wrappers_find(struct layouts *layouts, const struct space *space, bool with_metadata,
			    struct wrappers *ret);
// How to read a system call's arguments in the kernel's order. Its kind is IO_NONE if the call is
// not wanted.
struct io_wrapper wrappers_describe_call(long number, bool with_metadata);
// Whether the object has an instruction that may make an I/O call, outside those wrappers.
bool wrappers_are_bypassed_in(struct object *object);
