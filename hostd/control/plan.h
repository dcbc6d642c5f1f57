// Turns the breakpoints that experiments want into sites: one for each address, of the safest kind.
#pragma once

#include "hostd/control/patch.h"
#include "hostd/control/target.h"

enum site_kind {
	SITE_IDLE, // nobody wants the site, but a trap from it may still be on its way
	SITE_HARDWARE,
	SITE_JUMP,
	SITE_SOFTWARE,
	SITE_REFUSED,
};

// An address in the process at which there is, or was, a breakpoint.
struct site {
	uint64_t address;
	uint64_t inode, offset; // of the file that is mapped there
	enum site_kind kind;
	char *reason; // why the site is not of a safer kind
	bool wanted;
	bool wants_jump;	  // it has a condition, or can have no hardware breakpoint
	bool is_under_jump;	  // a jump has replaced its instruction
	const char *jump_failure; // why it is not a jump; valid within plan_apply
	bool unaligned;		  // the address is not known to be the start of an instruction
	bool prepared;		  // `patch` is filled in, and the guardian has it
	bool planted;		  // the trap is in the code now
	struct patch patch;
	UT_hash_handle hh;
};

// Replaces an experiment's plan. It takes effect at the next plan_apply.
void plan_update(struct target *target, struct interest *interest, const Wire__Watch *watch);
// With all threads stopped: makes the sites what the plans say, and reports where things stand.
// Returns false if that has to be tried again in a moment.
bool plan_apply(struct target *target);
// Whether jumps are to be put in the process, or taken out.
bool plan_involves_jumps(const struct target *target);
// Gives a new thread its hardware breakpoints.
void plan_arm_thread(struct tracee *tracee);
// Reports hits of a hardware breakpoint that did not stop the thread.
void plan_note_missed(const struct tracee *tracee, uint64_t address, uint64_t count);
// Whether the plan needs all threads to stay traced.
bool plan_needs_watch(const Wire__Plan *plan);
// Whether plan_needs_watch is true of any of the target's plans.
bool plan_watches(const struct target *target);
// Whether any experiment follows the process's children, as it does for a launched program.
bool plan_follows(const struct target *target);
bool plan_forbids_patches(const struct target *target);
bool plan_forbids_hardware(const struct target *target);
struct site *plan_find_site(const struct target *target, uint64_t address);
bool plan_has_site(Wire__Site *const *sites, size_t count, const struct site *site);
// Whether a breakpoint is for this thread, under the name that it has now.
bool plan_selects(const struct breakpoint_state *state, const struct tracee *tracee,
		  int32_t number);
// Whether it is, or could be after the thread has changed its name.
bool plan_may_select(const struct breakpoint_state *state, const struct tracee *tracee,
		     int32_t number);
void plan_drop_sites(struct target *target);
void plan_free_states(struct interest *interest);
