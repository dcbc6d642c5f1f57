// The programs of a collector's hooks: compiling them, and turning their results into events.
//
// With jumps, every hook has one, if only to report each hit. With the other mechanisms, the agent
// runs the programs that a collector has declared, in a segment of its own.
#pragma once

#include "hostd/sources/hooks/hooks.h"

// Compiles the programs into the segment. On failure, programs_close must still be called.
struct error *programs_open(struct hooks *hooks, struct shared *shared);
// The same for a segment of the agent's own. Does nothing if no hook has declared a program.
struct error *programs_open_private(struct hooks *hooks);
void programs_close(struct hooks *hooks);
// Gives the programs for one of the hook's sites. They are compiled for it alone if it is a marker,
// whose arguments they read first, or if they have the names of the program's variables.
struct error *programs_for_site(struct hooks *hooks, const struct hook *hook,
				const Wire__Site *site, uint32_t *at_entry, uint32_t *at_return);
// Fails if a program has names that mean nothing at one of its sites, or that its mechanism cannot
// read.
struct error *programs_check_names(struct hooks *hooks);
// Tells the programs which threads the rules cover. Call when the rules have changed.
void programs_choose_threads(struct hooks *hooks);
void programs_choose_thread(struct hooks *hooks, const struct thread *thread, bool on);
// Runs a hook's program for a hit that has come as an event.
void programs_run(struct hooks *hooks, const struct hook *hook, const struct thread *thread,
		  const Wire__Event *event);
// Returns about what a hit costs its thread, in nanoseconds.
int64_t programs_cost(const struct hooks *hooks, const struct hook *hook, uint64_t function);
