// What is hooked in a stopped process, and the means to change that. Nothing outside this folder
// includes this.
//
// All of it is read from the process each time: another shell may have changed it, or an exec.
#pragma once

#include "hostd/code/arena.h"
#include "hostd/control/jumps/injection.h"
#include "hostd/kernel/maps.h"
#include "hostd/runtime/segment.h"

// A detour that is in the code, or is wanted there.
struct jump {
	struct detour detour;
	uint64_t planted;	 // the trampoline that the code leads to now, or 0
	uint32_t planted_points; // a bit for each offset in the detour
	uint32_t wanted_points;
	bool is_shared; // another shell uses it
	// Where it is to lead, once that has been chosen:
	uint64_t trampoline;
	const char *failure;
	UT_hash_handle hh;
};

struct hooked_code {
	struct target *target;
	pid_t tid;
	int memory;
	struct maps maps; // all of them, executable or not
	struct arena *arenas;
	size_t arena_count;
	struct control_page control;
	struct jump *jumps; // by their detour's address
	struct injection injection;
	const Wire__Jumps *request; // NULL if no experiment wants jumps
};

// mappings.c
void mappings_read_arenas(struct hooked_code *code);
// Sees to it that the process has the segment, and an arena within reach of the address.
struct error *mappings_add_segment(struct hooked_code *code, struct segment *segment,
				   uint64_t near);
// Gives an arena within reach of the address that has room for a trampoline.
struct error *mappings_find_room(struct hooked_code *code, uint64_t near, struct arena **ret);

// patches.c
void patches_find_planted(struct hooked_code *code);
// Returns the jump whose detour holds the address, or NULL.
struct jump *patches_find(const struct hooked_code *code, uint64_t address);
// The same for a point, given the detour that patches_want is to get for it.
struct jump *patches_find_for_point(const struct hooked_code *code, uint64_t address,
				    const struct detour *detour);
// Asks for a point at the address. The detour is used unless another holds the address already, and
// may be NULL. Returns NULL, or why there can be no such point.
const char *patches_want(struct hooked_code *code, uint64_t address, const struct detour *detour);
// Gives each wanted jump its trampoline, or its failure.
struct error *patches_prepare(struct hooked_code *code);
// Whether patches_commit would change the code.
bool patches_differ(const struct hooked_code *code);
void patches_commit(struct hooked_code *code);
// Puts the instructions back, and if wanted the padding under the island.
void patches_lift(const struct hooked_code *code, const struct jump *jump, bool with_island);

// threads.c
// A place that no thread may go on from, with the one that does the same.
struct move {
	uint64_t from, to;
};
// Moves each thread, and each signal frame, that would go on from one of the places. Returns false
// if a thread that could not be stopped is at one.
bool threads_move(struct target *target, struct move *moves, size_t count);
