// Turns the breakpoints that experiments want into sites: one for each address, of the safest kind.
#pragma once

#include "hostd/control/patch.h"
#include "hostd/control/target.h"

enum site_kind {
	SITE_IDLE, // nobody wants it, but a trap may still be on its way
	SITE_HARDWARE,
	SITE_SOFTWARE,
	SITE_REFUSED,
};

struct site {
	uint64_t address, inode, offset;
	enum site_kind kind;
	char *reason; // why it is no safer kind
	bool wanted, unaligned;
	bool prepared, planted;
	struct patch patch;
	UT_hash_handle hh;
};

void plan_update(struct target *target, struct interest *interest, const Wire__Watch *watch);
// With all threads stopped: makes the sites what the plans say, and reports where things stand.
void plan_apply(struct target *target);
// Gives a newborn its hardware breakpoints.
void plan_arm_thread(struct tracee *tracee);
void plan_note_missed(const struct tracee *tracee, uint64_t address, uint64_t count);
// Whether it needs all threads to stay traced.
bool plan_needs_watch(const Wire__Plan *plan);
// The same, for any of the target's plans.
bool plan_watches(const struct target *target);
bool plan_follows(const struct target *target);
struct site *plan_find_site(const struct target *target, uint64_t address);
bool plan_has_site(Wire__Site *const *sites, size_t count, const struct site *site);
// Whether a breakpoint is for this thread, under the name that it has now.
bool plan_selects(const struct trap *trap, const struct tracee *tracee, int32_t number);
void plan_drop_sites(struct target *target);
void plan_free_traps(struct interest *interest);
