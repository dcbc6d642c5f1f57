// The points in a process at which hooks need the runtime to be called, each with its detour.
#pragma once

#include "hostd/code/layout.h"
#include "hostd/symbols/space.h"
#include "protocol/frame.h"

enum point_role {
	POINT_AT_ENTRY,
	POINT_AT_EXIT,
	POINT_AT_LOOP, // a jump back to the entry
};

struct code_point {
	enum point_role role;
	bool is_branch; // a loop's jump has a condition
	uint16_t condition;
	Wire__Site *site; // with its detour
};

struct code_points {
	struct code_point *items;
	size_t count;
};

// Makes a site, with its detour, for the instruction at an address in the process.
struct error *points_at(struct layouts *layouts, const struct space *space, uint64_t address,
			Wire__Site **ret);
// The same for the instruction that follows a marker, and so sees the same registers.
struct error *points_after_marker(struct layouts *layouts, const struct space *space,
				  uint64_t marker, Wire__Site **ret);

// A function's exits are its returns, and those of the functions that it ends by jumping to.
enum wanted_exits {
	NO_EXITS,
	ALL_EXITS,
	KNOWN_EXITS, // those that can be found and hooked, unless none of its own returns can
};

// Finds a function's entry, the jumps back to it, and its exits. After an error *ret must still be
// cleared.
struct error *points_of_function(struct layouts *layouts, const struct space *space, uint64_t entry,
				 enum wanted_exits exits, struct code_points *ret);
// The same for an instruction that makes a system call: its entry is just before it, and its exit
// just after.
struct error *points_around_system_call(struct layouts *layouts, const struct space *space,
					uint64_t address, struct code_points *ret);
// Whether the function jumps back to its first instruction.
bool points_has_loop_at_entry(struct layouts *layouts, const struct space *space, uint64_t entry);
void code_points_clear(struct code_points *points);

#define cleanup_code_points __attribute__((cleanup(code_points_clear)))

// Returns false if the message is not that of a detour.
bool points_decode_detour(const Wire__Detour *message, struct detour *ret);
