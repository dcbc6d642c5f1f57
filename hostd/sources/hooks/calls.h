// What is particular to the hooks of hook_calls: their sites, their actions and their callers.
#pragma once

#include "hostd/code/points.h"
#include "hostd/sources/hooks/hooks.h"

// Finds the hook's sites, without those that belong to an earlier hook.
void calls_locate(struct hooks *hooks, const struct hook *hook, struct sites *ret);
// Warns if the process has none of the hook's functions.
void calls_review(struct hooks *hooks, const struct hook *hook);
// Turns the actions of a plain hook at an entry and a return into those of this one.
void calls_adapt_actions(const struct hook *hook, struct action *entry, struct action *exit);
// Gives the action for the returns of a function with a level. It ends whichever call of the
// collector returns there, so a return that several functions share needs it only once.
struct error *calls_get_close_action(struct hooks *hooks, const struct hook *hook, uint32_t *ret);
struct error *calls_find_points(struct process *process, const struct hook *hook, uint64_t address,
				struct code_points *ret);
// For a site that cannot be hooked as it was asked for: gives a point that only counts its calls,
// or NULL.
Wire__Site *calls_count_missed(struct hooks *hooks, const struct hook *hook, uint64_t address);
// These have views say what is missing: the calls that such a point has counted, or any at a site
// that has no point at all.
void calls_note_missed(struct hooks *hooks, const struct hook *hook, uint64_t address,
		       int64_t count);
void calls_note_failure(struct hooks *hooks, const struct hook *hook, const Wire__Site *site,
			const char *why);
// Tells the programs where the functions are that they call.
void calls_find_functions(struct hooks *hooks);

// Stores the stack of a call, from its caller outward. A function's own snapshot is that at its
// entry or at its return instruction.
struct saved_stack calls_save_stack(struct hooks *hooks, const struct hook *hook,
				    const Wire__Snapshot *snapshot, uint64_t caller);
// Hands an event to the collector. Without a stack, the event's caller is its place.
void calls_emit(struct hooks *hooks, const struct hook *hook, struct thread *thread,
		const struct saved_stack *stack, Wire__Event *event);

static inline bool calls_is_on_instructions(const struct hook *hook)
{
	const Wire__Calls *calls = hook->wanted->calls;
	return calls->system_call >= 0 && !*calls->functions;
}
