// What is particular to the hooks of hook_calls.
#include "hostd/sources/hooks/calls.h"

#include "hostd/sources/hooks/sites.h"
#include "hostd/stacks/stack.h"

static bool belongs_to_earlier_hook(const struct hooks *hooks, const struct hook *hook,
				    uint64_t address)
{
	if (!hook->wanted->calls->level)
		return false;
	for (const struct hook *earlier = hooks->items; earlier < hook; earlier++)
		if (earlier->wanted->calls && earlier->wanted->calls->level &&
		    sites_find(earlier, address))
			return true;
	return false;
}

void calls_locate(struct hooks *hooks, const struct hook *hook, struct sites *ret)
{
	struct process *process = hooks->source.process;
	selections_find(&process->facilities->selections, &process->space, hook->wanted->calls,
			ret);
	size_t kept = 0;
	array_each(site, ret->items, ret->count) {
		if (belongs_to_earlier_hook(hooks, hook, (*site)->address))
			message_free(*site);
		else
			ret->items[kept++] = *site;
	}
	ret->count = kept;
}

// A launched program has yet to load its libraries.
void calls_review(struct hooks *hooks, const struct hook *hook)
{
	struct source *source = &hooks->source;
	const char *absence = hook->wanted->calls->absence;
	if (*absence && !hook->located->n_sites && !source->process->wanted->launched)
		source_warn(source, "%s: %s", source_collector_name(source), absence);
}

void calls_adapt_actions(const struct hook *hook, struct action *entry, struct action *exit)
{
	const Wire__Calls *calls = hook->wanted->calls;
	entry->is_for_all_threads = calls->flags & EXPSH_ALL_THREADS;
	exit->is_for_all_threads = entry->is_for_all_threads;
	if (!calls->level)
		return;
	entry->detail = calls->level - 1;
	if (calls_is_on_instructions(hook)) {
		entry->kind = ACTION_OPEN_SYSTEM_CALL;
		entry->wrapper.number = calls->system_call;
		exit->kind = ACTION_CLOSE_SYSTEM_CALL;
	} else {
		entry->kind = ACTION_OPEN_CALL;
		exit->kind = ACTION_CLOSE_CALL;
	}
}

struct error *calls_get_close_action(struct hooks *hooks, const struct hook *hook, uint32_t *ret)
{
	if (!hooks->close_action) {
		struct action action = { .kind = ACTION_CLOSE_CALL,
					 .settings = hook->program.settings };
		array_each(each, hooks->items, hooks->count) {
			const Wire__Calls *calls = each->wanted->calls;
			if (calls && calls->level && calls->flags & EXPSH_ALL_THREADS)
				action.is_for_all_threads = true;
		}
		TRY(shared_store_action(&hooks->user, action, &hooks->close_action));
	}
	*ret = hooks->close_action;
	return NULL;
}

struct error *calls_find_points(struct process *process, const struct hook *hook, uint64_t address,
				struct code_points *ret)
{
	struct layouts *layouts = &process->facilities->layouts;
	if (calls_is_on_instructions(hook))
		return points_around_system_call(layouts, &process->space, address, ret);
	enum wanted_exits exits = hook->wanted->calls->level ? KNOWN_EXITS : NO_EXITS;
	return points_of_function(layouts, &process->space, address, exits, ret);
}

Wire__Site *calls_count_missed(struct hooks *hooks, const struct hook *hook, uint64_t address)
{
	if (hook->wanted->calls->flags & EXPSH_OPTIONAL)
		return NULL;
	struct process *process = hooks->source.process;
	cleanup_message Wire__Site *point = NULL;
	cleanup_error struct error *err =
		points_at(&process->facilities->layouts, &process->space, address, &point);
	if (err)
		return NULL;
	struct action action = { .kind = ACTION_RUN,
				 .settings = hook->program.missed_settings,
				 .function = address };
	err = shared_store_action(&hooks->user, action, &point->action);
	return err ? NULL : take_ptr(point);
}

void calls_note_missed(struct hooks *hooks, const struct hook *hook, uint64_t address,
		       int64_t count)
{
	const Wire__Site *site = sites_find(hook, address);
	cleanup_free char *text =
		xasprintf("calls of %s were not followed, as its returns have no room for a jump",
			  site ? site->function : hook_name(hook));
	source_note_loss(&hooks->source, text, count);
}

void calls_note_failure(struct hooks *hooks, const struct hook *hook, const Wire__Site *site,
			const char *why)
{
	if (hook->wanted->calls->flags & EXPSH_OPTIONAL)
		return;
	cleanup_free char *text = xasprintf("calls of %s in %s are not seen, as %s", site->function,
					    site->library, why);
	source_note_loss(&hooks->source, text, 0);
}

void calls_find_functions(struct hooks *hooks)
{
	struct process *process = hooks->source.process;
	struct segment *segment = hooks->user.shared->segment;
	const struct step_variables *variables = hooks->variables;
	STORE(segment->call_state, runtime_find_call_state());
	array_each(function, variables->functions, variables->function_count) {
		uint64_t *address = segment_heap(segment, function->address_at);
		STORE(*address, selections_find_function(&process->facilities->selections,
							 &process->space, function->symbol));
	}
}

struct saved_stack calls_save_stack(struct hooks *hooks, const struct hook *hook,
				    const Wire__Snapshot *snapshot, uint64_t caller)
{
	struct source *source = &hooks->source;
	uint64_t registers[ARCH_DWARF_REGISTERS];
	Wire__Snapshot of_caller = *snapshot;
	if (!calls_is_on_instructions(hook))
		of_caller = stack_return_to(snapshot, caller, registers);
	struct unwound stack;
	stack_unwind(&source->process->space, &of_caller, &stack);
	return source->subscription->sink->save_stack(source->subscription, &stack);
}

void calls_emit(struct hooks *hooks, const struct hook *hook, struct thread *thread,
		const struct saved_stack *stack, Wire__Event *event)
{
	struct source *source = &hooks->source;
	struct saved_stack of_caller = { 0 };
	if (!stack && event->caller) {
		struct unwound caller;
		unwound_begin(&caller);
		caller.addresses[0] = event->caller - 1;
		caller.count = 1;
		caller.is_whole = true;
		of_caller = source->subscription->sink->save_stack(source->subscription, &caller);
	}
	if (!stack)
		stack = &of_caller;

	const Wire__Site *site = sites_find(hook, event->address);
	if (site) {
		event->name = site->function;
		event->library = site->library;
	}
	if (calls_is_on_instructions(hook))
		event->name = stack->callee;
	event->hook = hook - hooks->items + 1;
	event->stamp->frame = stack->frame;
	event->has_frame = true;
	event->caller_name = stack->caller;
	source_emit(source, thread, event);
	saved_stack_clear(&of_caller);
}
