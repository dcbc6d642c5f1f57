// A hook's sites, whichever mechanism watches them: finding them, switching markers on, and naming
// hits.
#pragma once

#include "hostd/sources/hooks/hooks.h"

// Replaces hook->located, whose old value the caller must have taken, with the sites in the code
// that is mapped now. It does so even on failure.
struct error *sites_locate(struct hooks *hooks, struct hook *hook);
// For a hook that has been located for the first time: warns of what it will miss, and fails if the
// experiment forbids what it needs.
struct error *sites_review(struct hooks *hooks, const struct hook *hook);
// Returns the hook whose breakpoint has this id in the tracer, or NULL if it is none of these.
struct hook *sites_find_hook(struct hooks *hooks, uint32_t id);
// Returns NULL unless the hook has a site at the address.
const Wire__Site *sites_find(const struct hook *hook, uint64_t address);
// Switches the hook's markers on, and notes that markers found later need the same.
void sites_raise_semaphores(struct hooks *hooks, struct hook *hook);
// Hands a hit to the hook's program, or without one to the collector, with its hook's number and
// its site's names. A marker's arguments are taken from `registers`, unless that is NULL.
void sites_emit_hit(struct hooks *hooks, struct hook *hook, struct thread *thread,
		    Wire__Event *event, const Wire__Snapshot *registers);
// The same for what the hook's program has made of a hit.
void sites_emit_result(struct hooks *hooks, const struct hook *hook, struct thread *thread,
		       Wire__Event *event);
