// The places in the code at which a probe's clauses fire.
#include "collectors/probe/places.h"

#include "collectors/probe/steps.h"

#include <string.h>

static bool is_same_place(const struct expsh_hook *hook, const struct point *point)
{
	if (strcmp(hook->function, point->function) != 0 ||
	    strcmp(hook->library, point->library) != 0 || strcmp(hook->marker, point->marker) != 0)
		return false;
	// Only markers have providers.
	return point->kind != POINT_MARKER || !strcmp(hook->provider, point->provider);
}

static struct probe_place *find_or_add(struct probe_places *places, const struct point *point)
{
	array_each(place, places->items, places->count)
		if (is_same_place(&place->hook, point))
			return place;
	struct expsh_hook hook = {
		.size = sizeof(hook),
		.library = point->library,
		.function = point->function,
		.provider = point->provider,
		.marker = point->marker,
	};
	// A name without :entry or :return is taken for a marker's, which the user may not have
	// meant.
	if (point->kind == POINT_MARKER)
		hook.advice = "A function's probes end in :entry or :return.";
	return array_push(places->items, places->count, { .hook = hook });
}

// Adds the clause to the place, and has the hook get what the clause needs.
static void add_clause(struct probe_place *place, const struct program *program,
		       const struct clause *clause, enum point_kind kind)
{
	struct expsh_hook *hook = &place->hook;
	// A marker's caller can be found only by unwinding.
	if (clause->needs_stack || (clause->needs_caller && kind == POINT_MARKER))
		hook->flags |= EXPSH_WITH_STACK;
	hook->strings |= clause->strings | probe_steps_key_strings(program, clause);
	if (kind != POINT_RETURN) {
		array_push(place->on_entry.items, place->on_entry.count, clause);
		return;
	}
	hook->flags |= EXPSH_WITH_RETURN;
	// At a return, DTrace has the result in arg1.
	if (clause->strings & (1U << VARIABLE_ARG1))
		hook->strings |= 1U << EXPSH_RESULT_STRING;
	array_push(place->on_return.items, place->on_return.count, clause);
}

void probe_places_gather(const struct program *program, int32_t pid, struct probe_places *ret)
{
	_Static_assert(VARIABLE_RETVAL == EXPSH_RESULT_STRING,
		       "clauses and hooks number strings alike");
	array_each(clause, program->clauses, program->clause_count) {
		array_each(point, clause->points, clause->point_count) {
			bool is_for_another_process = point->pid && (int32_t)point->pid != pid;
			if (point->kind != POINT_TICK && !is_for_another_process)
				add_clause(find_or_add(ret, point), program, clause, point->kind);
		}
	}
}

void probe_places_clear(struct probe_places *places)
{
	array_each(place, places->items, places->count) {
		free(place->on_entry.items);
		free(place->on_return.items);
		free(place->actions);
	}
	free(places->items);
}
