// Chooses which of a function's instructions jumps replace. Addresses are the file's own.
//
// The detours for a function's entry, returns and loops are chosen together and always alike, so
// that all collectors and all shells agree on them. Others are added as they are asked for.
#pragma once

#include "hostd/arch/trampoline.h"
#include "hostd/code/function.h"

// What has been found out about the code of a host's files.
struct layouts {
	struct object_layout *objects;
};

struct layout {
	struct function_code code;
	struct detour *detours;
	size_t detour_count;
	struct object_layout *of_object;
	UT_hash_handle hh;
};

// These need the object's lock.
// Returns the layout of the function that holds the address, or NULL if no function is known to.
struct layout *layout_find(struct layouts *layouts, struct object *object, uint64_t address);
// Gives the detour that holds the instruction at the address, or says why there can be none.
struct error *layout_detour(struct layout *layout, uint64_t address, struct detour *ret);
// Gives the instruction after a marker, if control reaches it only through the marker.
struct error *layout_after_marker(const struct layout *layout, uint64_t address, uint64_t *ret);

void layouts_clear(struct layouts *layouts);
