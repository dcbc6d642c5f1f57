// Chooses the cheapest mechanism that gives a collector what its hooks ask for.
//
// Entries with their arguments need no stop: a uprobe with root, and otherwise a hardware
// breakpoint event. Returns, memory and stacks need the tracer's breakpoints. The kernel's return
// probes are not used, since they change return addresses, which crashes C++ exceptions.
#include "hostd/sources/hooks/choose.h"

#include "hostd/arch/arch.h"
#include "hostd/sources/hooks/breakpoint_stop.h"
#include "hostd/sources/hooks/hardware_event.h"
#include "hostd/sources/hooks/uprobe.h"

static bool has_argument_in_memory(const Wire__Site *site)
{
	array_each(operand, site->operands, site->n_operands)
		if ((*operand)->is_memory)
			return true;
	return false;
}

// Whether the hook needs more than the registers that a perf event can record.
static bool needs_stop(const struct hook *hook)
{
	const Wire__Hook *wanted = hook->wanted;
	if (wanted->returns || wanted->copies || wanted->with_stack || wanted->strings)
		return true;
	// A marker that is not loaded yet may turn out to have its arguments in memory.
	if (hook_is_on_markers(hook) && !hook->located->n_sites)
		return true;
	array_each(site, hook->located->sites, hook->located->n_sites)
		if (has_argument_in_memory(*site))
			return true;
	return false;
}

// A hook that has no site yet counts as one. One hardware breakpoint is left for the dynamic
// loader.
static bool fits_in_hardware(const struct hooks *hooks)
{
	size_t sites = 0;
	array_each(hook, hooks->items, hooks->count)
		sites += MAX(hook->located->n_sites, 1);
	return sites < ARCH_HARDWARE_SLOTS;
}

const struct hook_mechanism *hooks_choose(const struct hooks *hooks, const Wire__Site *site)
{
	if (site)
		return uprobe_suits(hooks, site) ? &uprobe_mechanism : &hardware_event_mechanism;
	if (hooks->lacks_perf_events || !fits_in_hardware(hooks))
		return &breakpoint_stop_mechanism;
	array_each(hook, hooks->items, hooks->count)
		if (needs_stop(hook))
			return &breakpoint_stop_mechanism;
	return &hardware_event_mechanism;
}
