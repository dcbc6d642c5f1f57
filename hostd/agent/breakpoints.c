// The agent's part in the user's breakpoints.
#include "hostd/agent/breakpoints.h"

#include <utlist.h>

#include "hostd/agent/session.h"
#include "hostd/inspect/formula.h"
#include "hostd/stacks/fault.h"
#include "hostd/stacks/unwind.h"
#include "hostd/symbols/locate.h"
#include "protocol/condition.h"

// Gives each site its own formula, as the program's names mean something else at each.
static struct error *translate_condition(struct process *process, Wire__Breakpoint *breakpoint)
{
	cleanup_expr struct expr *typed = NULL;
	TRY(condition_parse_typed(breakpoint->condition, &typed));
	if (!expr_needs_program(typed)) {
		array_each(site, breakpoint->sites, breakpoint->n_sites)
			(*site)->formula = xstrdup(breakpoint->condition);
		return NULL;
	}
	cleanup_inspector struct inspector inspector;
	inspector_open(&inspector, &process->space);
	array_each(site, breakpoint->sites, breakpoint->n_sites) {
		frames_at_place(&inspector, (*site)->address, FRAME_AT_HIT);
		TRY(formula_translate(&inspector, breakpoint->condition, condition_variables, true,
				      &(*site)->formula));
		cleanup_expr struct expr *formula = NULL;
		TRY(error_wrap(condition_parse((*site)->formula, &formula),
			       "the condition is too involved"));
	}
	if (breakpoint->id > process->last_breakpoint)
		array_each(warning, inspector.warnings.items, inspector.warnings.count)
			strings_add_once(&process->warnings, *warning);
	return NULL;
}

// Returns whether libraries could change the breakpoint's addresses.
static bool plan_place(struct process *process, Wire__Breakpoint *breakpoint)
{
	struct sites sites = { 0 };
	cleanup_error struct error *err = locate(&process->space, breakpoint->location, &sites);
	breakpoint->sites = sites.items;
	breakpoint->n_sites = sites.count;
	if (!err && *breakpoint->condition)
		err = translate_condition(process, breakpoint);
	breakpoint->refusal = xstrdup(err ? err->message : "");
	while (err && breakpoint->n_sites)
		message_free(breakpoint->sites[--breakpoint->n_sites]);
	// Warn of inlined copies only once, when the breakpoint is first found.
	if (breakpoint->id > process->last_breakpoint && breakpoint->n_sites) {
		locate_mention_copies(&process->space, breakpoint->location, breakpoint,
				      &process->warnings);
		process->last_breakpoint = breakpoint->id;
	}
	return sites.may_change;
}

static struct watchpoint *find_watchpoint(const struct process *process, uint32_t id)
{
	struct watchpoint *watchpoint;
	LL_SEARCH_SCALAR(process->watchpoints, watchpoint, id, id);
	return watchpoint;
}

static void drop_watchpoint(struct process *process, struct watchpoint *watchpoint)
{
	LL_DELETE(process->watchpoints, watchpoint);
	watchpoint_free(watchpoint);
}

void breakpoints_keep_watchpoint(struct process *process, struct watchpoint *watchpoint)
{
	struct watchpoint *earlier = find_watchpoint(process, watchpoint->id);
	if (earlier)
		drop_watchpoint(process, earlier);
	LL_PREPEND(process->watchpoints, watchpoint);
}

void breakpoints_drop_watchpoints(struct process *process)
{
	while (process->watchpoints)
		drop_watchpoint(process, process->watchpoints);
}

// A watchpoint that has nothing to watch, as after an exec, is reported as ended.
static void plan_watchpoint(const struct process *process, Wire__Breakpoint *breakpoint)
{
	const struct watchpoint *watchpoint = find_watchpoint(process, breakpoint->id);
	if (!watchpoint)
		return;
	array_each(watched, watchpoint->watched, watchpoint->count)
		array_push(breakpoint->watched, breakpoint->n_watched, message_copy(*watched));
}

bool breakpoints_plan(struct process *process, Wire__Plan *plan)
{
	bool may_change = false;
	array_each(each, process->wanted->breakpoints, process->wanted->n_breakpoints) {
		Wire__Breakpoint *breakpoint = message_copy(*each);
		if (breakpoint->is_watchpoint)
			plan_watchpoint(process, breakpoint);
		else if (!breakpoint->signals && !breakpoint->fatal_signals)
			may_change |= plan_place(process, breakpoint);
		array_push(plan->breakpoints, plan->n_breakpoints, breakpoint);
	}
	return may_change;
}

// Returns the address that the hit is to be named by.
static uint64_t describe_signal(struct process *process, const Wire__Hit *report, Wire__Hit *hit)
{
	space_refresh(&process->space);
	const Wire__Fault *first =
		fault_find_first(&process->space, report->faults, report->n_faults);
	hit->fault = NEW_BODY(Fault, fault, .signal = first->signal, .address = first->address,
			      .has_address = first->has_address);
	struct unwound stack;
	unwind(&process->space, first->snapshot, &stack);
	return stack.count ? stack.addresses[0] : report->address;
}

// The trap comes after the instruction that has written.
static uint64_t describe_change(struct process *process, const Wire__Hit *report, Wire__Hit *hit)
{
	const struct watchpoint *watchpoint = find_watchpoint(process, report->breakpoint);
	space_keep_fresh(&process->space);
	if (watchpoint && report->watched < watchpoint->count) {
		cleanup_inspector struct inspector inspector;
		inspector_open(&inspector, &process->space);
		const struct watched_type *type = &watchpoint->types[report->watched];
		hit->old_value = watched_render(&inspector, type, &report->old_bytes);
		hit->new_value = watched_render(&inspector, type, &report->new_bytes);
	}
	return report->address - 1;
}

void breakpoints_on_hit(struct agent *agent, const Wire__Message *message)
{
	const Wire__Hit *report = message->hit;
	struct process *process = session_find_process(agent, message->experiment, report->pid);
	if (!process)
		return;
	// The other hosts begin to stop while the place is being named.
	channel_send(&agent->shell,
		     MESSAGE(STOPPING, stopping, EMPTY, .experiment = message->experiment));

	cleanup_message Wire__Hit *hit =
		NEW_BODY(Hit, hit, .breakpoint = report->breakpoint, .pid = report->pid,
			 .tid = report->tid, .thread = report->thread, .address = report->address,
			 .time = journal_time(process->journal, report->time),
			 .remark = xstrdup(report->remark));
	uint64_t address = report->address;
	if (report->n_faults)
		address = describe_signal(process, report, hit);
	else if (report->new_bytes.len)
		address = describe_change(process, report, hit);

	// A signal or a write may come from code that is inlined, and is named by that.
	const struct region *region = space_find(&process->space, address);
	struct places places = { 0 };
	if (region) {
		object_describe_all(region->object, region_offset(region, address),
				    address != report->address || report->n_faults, &places);
		struct place *place = &places.items[places.count - 1];
		hit->function = take_ptr(place->function);
		hit->file = take_ptr(place->file);
		hit->line = place->line;
	}
	places_clear(&places);
	channel_send(&agent->shell, MESSAGE(HIT, hit, hit, .experiment = message->experiment));
}
