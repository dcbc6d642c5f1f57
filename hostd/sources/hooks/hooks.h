// What the files of the source of function hooks share. Nothing outside this folder includes it.
//
// A hook is what a collector asks for: a function, or a pattern of functions or markers. Its sites
// are the addresses that it has in the code that is loaded now. choose.c picks the mechanism.
#pragma once

#include "hostd/sources/hooks/semaphores.h"
#include "hostd/sources/hooks/steps.h"

// Offsets in the segment's heap.
struct hook_program {
	uint32_t settings, at_entry, at_return;
	uint32_t missed_settings; // of the actions that only count calls which cannot be followed
	bool has_names;	   // of the program's variables: then each site has programs of its own
	int64_t last_cost; // of a hit that came as an event
	const Wire__Step *open_step;	     // its EXPSH_WHILE_OPEN, or NULL
	unsigned open_keys[EXPSH_STEP_KEYS]; // the indexes of that step's variables
};

struct hook {
	struct hook_program program;
	struct jump_site *jump_sites;
	const Wire__Hook *wanted;
	Wire__Breakpoint *located; // its sites, and the id by which the tracer knows it
	bool needs_semaphores;	   // the kernel does not raise them for all of its perf events
	struct semaphores raised;
	uint64_t missed; // calls, as the tracer last reported them
	bool warned_of_placement;
	bool warned_of_threads;
};

struct hooks {
	struct source source;
	struct hook *items;
	size_t count;
	bool uses_jumps;
	char *fallback_reason;	// or else why not
	bool lacks_perf_events; // the kernel refuses them, or the user does
	bool awaits_libraries;	// a library that is loaded later could bring sites
	bool warned_of_loader;
	size_t uprobe_count;
	int64_t shortest_gap; // between two hits of one thread; 0 until there have been two
	int64_t open_calls;   // entries whose returns have yet to come

	// For program.c:
	struct segment_user user;
	struct step_variables *variables;
	struct shared *private_segment;
	const Wire__Event *running_for; // the hit for which the agent itself runs a program

	// For calls.c:
	uint32_t close_action; // at the returns of all functions that have a level; 0 until needed

	// For open_calls.c:
	bool watches_open_calls;
	const struct hook *sampled_hook; // the one on a system call, or NULL
	int64_t polled_at;		 // 0 until the hooks are in place
};

// The stack of the call or the wait that a thread was last seen in.
struct open_stack {
	int64_t id; // of that call or wait, or 0
	struct saved_stack stack;
};

struct hooked_thread {
	struct call_ring *rings; // one for each site, unless the thread stops at breakpoints
	size_t ring_count;
	const struct hook_mechanism *mechanism; // of the ring that was opened last, or NULL
	int64_t last_hit;			// its time, or 0
	bool has_late_events;			// they came after the thread ceased to be covered
	struct open_stack open;
};

// One way to learn of hits.
struct hook_mechanism {
	const char *name; // as expStatus shows it
	// Returns about what one hit costs its thread, in nanoseconds.
	int64_t (*cost)(void);
	// The rest is NULL for breakpoint stops, which have no perf events of their own.
	// Returns a perf event that records one thread's hits at one site; or -1, and sets errno.
	int (*open_event)(const struct hooks *hooks, pid_t tid, const Wire__Site *site);
	// Returns how many pages the event's ring should have.
	size_t (*ring_pages)(const struct hooks *hooks);
};

static inline struct hooks *hooks_of(struct source *source)
{
	return (struct hooks *)source;
}

// Returns NULL if no hook has its settings at that offset in the heap.
static inline const struct hook *hooks_find_by_settings(const struct hooks *hooks,
							uint32_t settings)
{
	array_each(hook, hooks->items, hooks->count)
		if (hook->program.settings == settings ||
		    (hook->wanted->calls && hook->program.missed_settings == settings))
			return hook;
	return NULL;
}

static inline bool hook_is_on_markers(const struct hook *hook)
{
	return hook->wanted->is_probe && *hook->wanted->marker;
}

// Returns the function or marker as the collector named it, for messages.
static inline const char *hook_name(const struct hook *hook)
{
	return hook_is_on_markers(hook) ? hook->wanted->marker : hook->wanted->function;
}
