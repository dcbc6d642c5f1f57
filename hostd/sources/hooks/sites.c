// A hook's sites.
#include "hostd/sources/hooks/sites.h"

#include <expsh/collector.h>

#include "base/buffer.h"
#include "hostd/sources/hooks/calls.h"
#include "hostd/sources/hooks/program.h"
#include "hostd/symbols/go_sites.h"
#include "hostd/symbols/operand.h"

enum {
	HOOK_BIT = 1U << 30 // sets the ids of hooks apart from those of the user's breakpoints
};

static uint32_t breakpoint_id(const struct hooks *hooks, size_t index)
{
	return HOOK_BIT | (hooks->source.subscription->wanted->id * EXPSH_MAX_HOOKS + index);
}

struct hook *sites_find_hook(struct hooks *hooks, uint32_t id)
{
	size_t index = id % EXPSH_MAX_HOOKS;
	if (index >= hooks->count || breakpoint_id(hooks, index) != id)
		return NULL;
	return &hooks->items[index];
}

struct error *sites_locate(struct hooks *hooks, struct hook *hook)
{
	const struct space *space = &hooks->source.process->space;
	struct sites sites = { 0 };
	struct error *err = NULL;
	if (hook->wanted->calls)
		calls_locate(hooks, hook, &sites);
	else
		err = locate_hook(space, hook->wanted, &sites);
	array_each(site, sites.items, sites.count) {
		const struct region *region = space_find(space, (*site)->address);
		if (region)
			(*site)->library = xstrdup(path_base(region->object->path));
	}
	hook->located =
		NEW_BODY(Breakpoint, breakpoint, .id = breakpoint_id(hooks, hook - hooks->items),
			 .sites = sites.items, .n_sites = sites.count);
	if (sites.may_change)
		hooks->awaits_libraries = true;
	return err;
}

static void warn_of_no_sites(struct source *source, const struct hook *hook)
{
	cleanup_buffer struct buffer text = { 0 };
	buffer_printf(&text, "%s: no code that is loaded has %s%s; ", source_collector_name(source),
		      hook_is_on_markers(hook) ? "the marker " : "", hook_name(hook));
	if (source->process->wanted->nostop) {
		buffer_printf(&text, "its calls will not be counted, as -v nostop forbids waiting "
				     "for a library");
	} else {
		buffer_printf(&text,
			      "it is hooked if a library brings it\n  Each load of a library "
			      "now waits for a search of the symbols. That can add seconds "
			      "to the start of a program with many, such as an MPI job.");
		if (hook->wanted->is_probe && !*hook->wanted->library)
			buffer_printf(&text,
				      " Naming the library in the probe shortens the search.");
	}
	if (hook->wanted->is_probe && *hook->wanted->advice)
		buffer_printf(&text, "\n  %s", hook->wanted->advice);
	source_warn(source, "%s", buffer_text(&text));
}

// Many sites may have the same marker, and so each warning is given only once.
static void warn_of_unreadable_arguments(struct process *process, const Wire__Site *site)
{
	for (size_t i = 0; i < site->n_operands; i++) {
		if (site->operands[i]->size)
			continue;
		cleanup_free char *text = xasprintf(
			"arg%zu of the marker %s cannot be read, and is 0", i, site->marker);
		strings_add_once(&process->warnings, text);
	}
}

struct error *sites_review(struct hooks *hooks, const struct hook *hook)
{
	struct process *process = hooks->source.process;
	const Wire__Breakpoint *located = hook->located;
	if (hook->wanted->calls) {
		calls_review(hooks, hook);
		return NULL;
	}
	array_each(site, located->sites, located->n_sites)
		if ((*site)->is_go && hook->wanted->returns)
			return error_new(
				"the returns of %s cannot be followed: Go moves a call's stack, "
				"and the call itself to other threads\n  Its entry can be probed.",
				*(*site)->function ? (*site)->function : hook_name(hook));
	if (!hook_is_on_markers(hook))
		locate_mention_copies(&process->space, hook->wanted->function, located,
				      &process->warnings);
	if (!located->n_sites)
		warn_of_no_sites(&hooks->source, hook);
	array_each(site, located->sites, located->n_sites) {
		if ((*site)->semaphore && process->wanted->nopatch)
			return error_new("the marker %s is switched on by writing to the program, "
					 "which -v nopatch forbids",
					 (*site)->marker);
		warn_of_unreadable_arguments(process, *site);
	}
	return NULL;
}

void sites_raise_semaphores(struct hooks *hooks, struct hook *hook)
{
	const struct process *process = hooks->source.process;
	hook->needs_semaphores = true;
	if (process->wanted->nopatch)
		return;
	cleanup_error struct error *err = semaphores_raise(process, hook->located, &hook->raised);
	if (err)
		source_note_loss(&hooks->source, err->message, 0);
}

static int compare_address(const void *key, const void *item)
{
	return COMPARE(*(const uint64_t *)key, (*(Wire__Site *const *)item)->address);
}

const Wire__Site *sites_find(const struct hook *hook, uint64_t address)
{
	if (!hook->located || !hook->located->n_sites)
		return NULL;
	Wire__Site *const *site = bsearch(&address, hook->located->sites, hook->located->n_sites,
					  sizeof(Wire__Site *), compare_address);
	return site ? *site : NULL;
}

// A mechanism's estimate can be too high: no hit costs more than the least time between two. That
// bound is used only with a single hook, since several may share one trap.
static int64_t bound_cost(struct hooks *hooks, struct thread *thread, const Wire__Event *event)
{
	struct hooked_thread *hooked = source_thread(&hooks->source, thread);
	int64_t gap = event->stamp->time - hooked->last_hit;
	if (hooks->count == 1 && hooked->last_hit && gap > 0 &&
	    (!hooks->shortest_gap || gap < hooks->shortest_gap))
		hooks->shortest_gap = gap;
	hooked->last_hit = event->stamp->time;
	return hooks->shortest_gap ? MIN(event->cpu_time, hooks->shortest_gap) : event->cpu_time;
}

void sites_emit_hit(struct hooks *hooks, struct hook *hook, struct thread *thread,
		    Wire__Event *event, const Wire__Snapshot *registers)
{
	const Wire__Site *site = sites_find(hook, event->address);
	if (site && registers && go_sites_will_restart(site, registers->flags))
		return;
	if (site && registers && registers->n_registers)
		operand_values(site, registers->registers, thread->tid, event->args);
	event->cpu_time = bound_cost(hooks, thread, event);
	hook->program.last_cost = event->cpu_time;
	if (!hook->wanted->n_steps)
		sites_emit_result(hooks, hook, thread, event);
	else if (hooks->private_segment)
		programs_run(hooks, hook, thread, event);
}

void sites_emit_result(struct hooks *hooks, const struct hook *hook, struct thread *thread,
		       Wire__Event *event)
{
	if (hook->wanted->calls) {
		calls_emit(hooks, hook, thread, NULL, event);
		return;
	}
	event->hook = hook - hooks->items + 1;
	event->name = hook->wanted->function;
	// The caller becomes a frame of the record, which a hook on one named function does not
	// have. A marker lies within its function, where the return address cannot simply be read.
	if (!hook->wanted->is_probe || hook_is_on_markers(hook))
		event->caller = 0;

	const Wire__Site *site = sites_find(hook, event->address);
	if (site)
		event->library = site->library;
	if (site && hook->wanted->is_probe) {
		event->name = site->function;
		event->marker = site->marker;
	}
	source_emit(&hooks->source, thread, event);
}
