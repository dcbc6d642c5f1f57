// Hooks by the tracer's breakpoints.
#include "hostd/sources/hooks/breakpoint_stop.h"

#include "hostd/sources/hooks/hardware_event.h"
#include "hostd/sources/hooks/sites.h"

enum {
	// What a stop costs beyond its trap, in nanoseconds, as the benchmarks have measured it.
	COST_BEYOND_THE_TRAP = 35000
};

static int64_t cost(void)
{
	return hardware_event_mechanism.cost() + COST_BEYOND_THE_TRAP;
}

const struct hook_mechanism breakpoint_stop_mechanism = {
	.name = "breakpoint stops",
	.cost = cost,
};

void breakpoint_stop_plan(const struct hooks *hooks, const struct hook *hook,
			  const Wire__Breakpoint *sites, const struct error *refusal,
			  Wire__Plan *plan)
{
	const Wire__Collection *collection = hooks->source.subscription->wanted;
	Wire__Breakpoint breakpoint = *sites;
	breakpoint.hook = (Wire__Hook *)hook->wanted;
	breakpoint.rules = collection->rules;
	breakpoint.n_rules = collection->n_rules;
	if (refusal)
		breakpoint.refusal = refusal->message;
	array_push(plan->breakpoints, plan->n_breakpoints, message_copy(&breakpoint));
}

static void note_unmatched(struct hooks *hooks, int64_t count)
{
	hooks->open_calls -= count;
	source_note_loss(&hooks->source, UNMATCHED_REASON, count);
}

void breakpoint_stop_on_event(struct hooks *hooks, const Wire__Event *event)
{
	struct hook *hook = sites_find_hook(hooks, event->hook);
	if (!hook)
		return;
	struct thread *thread = process_find_thread(hooks->source.process, event->tid);
	if (!thread)
		return;
	if (event->kind == WIRE__EVENT__KIND__UNMATCHED) {
		note_unmatched(hooks, 1);
		return;
	}
	if (hook->wanted->returns)
		hooks->open_calls += event->kind == WIRE__EVENT__KIND__ENTRY ? 1 : -1;
	if (!source_covers(&hooks->source, thread)) {
		struct hooked_thread *hooked = source_thread(&hooks->source, thread);
		hooked->has_late_events = true;
	}

	// A string that was too long for the tracer lacks its NUL.
	array_each(string, event->strings, event->n_strings)
		if (string->len)
			string->data[string->len - 1] = '\0';
	Wire__Event hit = *event;
	hit.cpu_time = cost();
	sites_emit_hit(hooks, hook, thread, &hit, NULL);
}

static void warn_of_placement(struct hooks *hooks, struct hook *hook,
			      const Wire__Placement *placement)
{
	struct source *source = &hooks->source;
	const char *collector = source_collector_name(source);
	if (placement->kind == WIRE__PLACEMENT__KIND__SOFTWARE) {
		hook->warned_of_placement = true;
		source_warn(source, "%s hooks %s with software breakpoints, as %s" SOFTWARE_RISK,
			    collector, hook_name(hook), placement->reason);
	} else if (placement->kind == WIRE__PLACEMENT__KIND__REFUSED) {
		hook->warned_of_placement = true;
		source_note_loss(
			source,
			"hooks could not be set everywhere, and calls or returns are missing", 1);
		source_warn(source, "%s cannot hook %s everywhere: %s", collector, hook_name(hook),
			    placement->reason);
	}
}

void breakpoint_stop_on_placement(struct hooks *hooks, const Wire__Placement *placement)
{
	struct hook *hook = sites_find_hook(hooks, placement->breakpoint);
	if (!hook)
		return;
	if (placement->missed > hook->missed)
		source_note_loss(&hooks->source,
				 "calls were missed, as a thread blocked the breakpoint's signal",
				 (int64_t)(placement->missed - hook->missed));
	hook->missed = placement->missed;
	if (!hook->warned_of_placement)
		warn_of_placement(hooks, hook, placement);
}

void breakpoint_stop_close(struct hooks *hooks)
{
	if (hooks->open_calls > 0)
		note_unmatched(hooks, hooks->open_calls);
}
