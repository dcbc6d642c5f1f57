// The source of function hooks: entries to functions, returns from them, and markers.
#include "hostd/sources/hooks/hooks.h"

#include "hostd/sources/hooks/breakpoint_stop.h"
#include "hostd/sources/hooks/call_rings.h"
#include "hostd/sources/hooks/calls.h"
#include "hostd/sources/hooks/choose.h"
#include "hostd/sources/hooks/hardware_event.h"
#include "hostd/sources/hooks/jump.h"
#include "hostd/sources/hooks/open_calls.h"
#include "hostd/sources/hooks/program.h"
#include "hostd/sources/hooks/sites.h"
#include "hostd/sources/hooks/uprobe.h"
#include "hostd/sources/jumps/jumps.h"

#define DRAIN_INTERVAL (5 * MILLISECOND)

enum {
	MOST_TRAPS = 1024 // sites of one hook, without jumps
};

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->n_hooks > 0;
}

// Only jumps tell a turn of such a loop from a call.
static void warn_of_loops(struct hooks *hooks, const struct hook *hook)
{
	struct process *process = hooks->source.process;
	array_each(site, hook->located->sites, hook->located->n_sites) {
		if (hook_is_on_markers(hook) || hook->wanted->calls ||
		    (hooks->uses_jumps && jump_is_used_at(hook, (*site)->address)) ||
		    !points_has_loop_at_entry(&process->facilities->layouts, &process->space,
					      (*site)->address))
			continue;
		cleanup_free char *text = xasprintf(
			"a loop in %s begins at its first instruction, and without jumps each turn "
			"counts as a call",
			*(*site)->function ? (*site)->function : hook_name(hook));
		source_note_loss(&hooks->source, text, 0);
		strings_add_once(&process->warnings, text);
	}
}

// Chooses among the mechanisms that use the kernel or the tracer. The reason is that for no jumps.
static struct error *fall_back(struct hooks *hooks, const char *reason)
{
	struct source *source = &hooks->source;
	// Traps at each call of malloc or MPI_Test would bring the application to a standstill.
	if (source->wants->hooks_calls)
		return error_new("it needs jumps in the process, and pid %d can have none: %s",
				 source->process->pid, reason);
	hooks->fallback_reason = xstrdup(reason);
	hooks->lacks_perf_events = source->process->wanted->hooking >= WIRE__HOOKING__PTRACE ||
				   !perf_allows_breakpoints();
	const struct hook_mechanism *mechanism = hooks_choose(hooks, NULL);
	bool stops = mechanism == &breakpoint_stop_mechanism;
	if (stops && source->process->wanted->nostop)
		return error_new("its hooks would stop threads, which -v nostop forbids");
	if (!perf_allows_breakpoints() && source->process->wanted->nopatch)
		return error_new("without perf events its hooks would patch the code, which -v "
				 "nopatch forbids");
	array_each(hook, hooks->items, hooks->count)
		if (hook->located->n_sites > MOST_TRAPS)
			return error_new(
				"%s is in more than the limit of %d places, which holds as %s",
				hook_name(hook), MOST_TRAPS, reason);
	TRY(programs_open_private(hooks));
	TRY(programs_check_names(hooks));

	source->mechanism = mechanism->name;
	source->is_traced = stops;
	source->needs_births = true;
	if (!stops)
		source->drain_interval = DRAIN_INTERVAL;
	return NULL;
}

static struct error *open_source(struct source *source)
{
	struct hooks *hooks = hooks_of(source);
	const Wire__Wants *wants = source->wants;
	space_refresh(&source->process->space);
	array_each(wanted, wants->hooks, wants->n_hooks) {
		struct hook *hook = array_push(hooks->items, hooks->count, { .wanted = *wanted });
		TRY(sites_locate(hooks, hook));
		TRY(sites_review(hooks, hook));
	}
	source->needs_plan = true;
	source->mechanism = MECHANISM_JUMPS;
	cleanup_error struct error *refusal = jump_open(hooks);
	return refusal ? fall_back(hooks, refusal->message) : programs_check_names(hooks);
}

static struct error *start(struct source *source)
{
	programs_choose_threads(hooks_of(source));
	return NULL;
}

// The tracer goes on reporting a thread's hits until it has its new plan. The collector has by then
// been told of the thread's end, and must be told again to drop what those hits made it keep.
static void end_late_events(struct source *source, struct thread *thread)
{
	struct hooked_thread *hooked = source_thread(source, thread);
	if (!hooked->has_late_events)
		return;
	hooked->has_late_events = false;
	source_emit(source, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__THREAD_END,
			 .stamp = BODY(Stamp, stamp, .time = clock_now())));
}

static void open_thread(struct source *source, struct thread *thread)
{
	if (hooks_of(source)->uses_jumps)
		programs_choose_thread(hooks_of(source), thread, true);
	else if (source->is_traced)
		end_late_events(source, thread);
	else
		call_rings_open(hooks_of(source), thread);
}

static void close_thread(struct source *source, struct thread *thread)
{
	programs_choose_thread(hooks_of(source), thread, false);
	open_calls_close_thread(hooks_of(source), thread);
	call_rings_close(hooks_of(source), thread);
}

static const char *thread_mechanism(struct source *source, struct thread *thread)
{
	const struct hooked_thread *hooked = source_thread(source, thread);
	return hooked->mechanism ? hooked->mechanism->name : source->mechanism;
}

// Opens the perf events of all covered threads anew, after the sites or the mechanism have changed.
static void reopen_threads(struct source *source)
{
	struct hooks *hooks = hooks_of(source);
	hash_each(thread, source->process->threads) {
		if (!source_covers(source, thread))
			continue;
		call_rings_close(hooks, thread);
		if (!source->is_traced && !hooks->uses_jumps)
			call_rings_open(hooks, thread);
		source_report_mechanism(source, thread, clock_now());
	}
}

// Replaces the uprobes of a process that is about to get breakpoints.
static void make_way_for_breakpoints(struct source *source)
{
	struct hooks *hooks = hooks_of(source);
	if (!hooks->uprobe_count || uprobe_is_allowed(hooks))
		return;
	source->subscription->sink->drain(source->process);
	reopen_threads(source);
	source_note_loss(
		source,
		"calls may be missing from the moment in which uprobes gave way to a breakpoint",
		0);
}

// What the programs have kept is about the old program's memory.
static void start_over(struct hooks *hooks, struct thread *thread)
{
	if (!hooks->user.shared || !hooks->source.wants->hooks_calls)
		return;
	shared_drain(hooks->user.shared, false);
	shared_reset_user(&hooks->user);
	source_emit(&hooks->source, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__EXEC, .has_frame = true,
			 .stamp = BODY(Stamp, stamp, .time = clock_now())));
}

static void notify(struct source *source, const struct notice *notice)
{
	struct hooks *hooks = hooks_of(source);
	if (notice->kind == NOTICE_THREADS_LISTED && hooks->user.shared)
		shared_drain(hooks->user.shared, true);
	if (notice->kind == NOTICE_PLAN_IN_FORCE && !hooks->polled_at)
		hooks->polled_at = clock_now();
	if (notice->kind == NOTICE_UPDATED)
		open_calls_poll(hooks);
	if (notice->kind == NOTICE_EXEC)
		start_over(hooks, notice->thread);
	if (notice->kind == NOTICE_CLOSING) {
		jump_close(hooks);
		programs_close(hooks);
	}
	if (notice->kind == NOTICE_BREAKPOINTS)
		make_way_for_breakpoints(source);
	if (notice->kind == NOTICE_THREAD_GONE)
		end_late_events(source, notice->thread);
}

static void drain(struct source *source, struct records *ret)
{
	if (source->is_traced)
		return;
	hash_each(thread, source->process->threads)
		call_rings_drain(hooks_of(source), thread, ret);
}

static void on_record(struct source *source, struct thread *thread, const struct record *record,
		      int64_t time)
{
	if (record->kind == RECORD_CALL)
		call_rings_on_record(hooks_of(source), thread, record, time);
}

// Locates the hook again, and returns whether its sites have changed.
static bool plan_hook(struct hooks *hooks, struct hook *hook, struct source_plan *plan)
{
	struct source *source = &hooks->source;
	cleanup_message Wire__Breakpoint *before = take_ptr(hook->located);
	cleanup_error struct error *err = sites_locate(hooks, hook);
	semaphores_forget_gone(source->process, &hook->raised);
	if (source->is_traced || hooks->uses_jumps || hook->needs_semaphores)
		sites_raise_semaphores(hooks, hook);
	if (hooks->uses_jumps)
		jump_plan(hooks, hook, err, plan);
	else if (source->is_traced)
		breakpoint_stop_plan(hooks, hook, hook->located, err, plan->plan);
	warn_of_loops(hooks, hook);
	return !message_equal(before, hook->located);
}

// The tracer may find that the process can have no jumps, or the process may enter a sandbox.
// Returns whether the mechanism has changed.
static bool review_jumps(struct hooks *hooks)
{
	struct shared *shared;
	cleanup_error struct error *refusal =
		hooks->uses_jumps ? jumps_open(hooks->source.process, &shared) : NULL;
	if (!refusal)
		return false;
	jump_close(hooks);
	cleanup_error struct error *err = fall_back(hooks, refusal->message);
	if (err) {
		hooks->source.needs_plan = false;
		source_fail(&hooks->source, err->message);
	}
	return true;
}

static void add_to_plan(struct source *source, struct source_plan *plan)
{
	struct hooks *hooks = hooks_of(source);
	bool has_changed = review_jumps(hooks);
	if (!source->needs_plan)
		return;
	hooks->awaits_libraries = false;
	array_each(hook, hooks->items, hooks->count)
		if (plan_hook(hooks, hook, plan))
			has_changed = true;
	if (has_changed)
		reopen_threads(source);
	if (hooks->uses_jumps && source->wants->hooks_calls)
		calls_find_functions(hooks);
	if (hooks->awaits_libraries)
		plan->may_change = true;
}

static bool has_warned_of_placement(const struct hooks *hooks)
{
	array_each(hook, hooks->items, hooks->count)
		if (hook->warned_of_placement)
			return true;
	return false;
}

// While a hook waits for a library, the tracer keeps a breakpoint in the dynamic loader, whatever
// the mechanism of the hooks themselves. That breakpoint, too, may find no room in the hardware.
static void review_loader(struct hooks *hooks, const Wire__Placement *loader)
{
	struct source *source = &hooks->source;
	if (!hooks->awaits_libraries || hooks->warned_of_loader || has_warned_of_placement(hooks))
		return;
	const char *name = source->subscription->wanted->name;
	if (loader->kind == WIRE__PLACEMENT__KIND__SOFTWARE) {
		hooks->warned_of_loader = true;
		source_warn(
			source,
			"%s waits for libraries with a software breakpoint in the dynamic loader, "
			"as %s" SOFTWARE_RISK,
			name, loader->reason);
	} else if (loader->kind == WIRE__PLACEMENT__KIND__REFUSED) {
		hooks->warned_of_loader = true;
		cleanup_free char *text = xasprintf("%s cannot wait for libraries, and may miss "
						    "the calls in those loaded later: %s",
						    name, loader->reason);
		source_note_loss(source, text, 0);
		source_warn(source, "%s", text);
	}
}

static void on_report(struct source *source, const Wire__Message *report)
{
	struct hooks *hooks = hooks_of(source);
	if (report->body_case == WIRE__MESSAGE__BODY_EVENT)
		breakpoint_stop_on_event(hooks, report->event);
	if (report->body_case != WIRE__MESSAGE__BODY_PLACED)
		return;
	const Wire__Placed *placed = report->placed;
	array_each(placement, placed->placements, placed->n_placements)
		breakpoint_stop_on_placement(hooks, *placement);
	review_loader(hooks, placed->loader);
}

static void describe(struct source *source, Wire__HookStates *ret)
{
	const struct hooks *hooks = hooks_of(source);
	array_each(hook, hooks->items, hooks->count) {
		if (hooks->uses_jumps) {
			jump_describe(hooks, hook, ret);
			continue;
		}
		const struct hook_mechanism *mechanism = hooks_choose(hooks, NULL);
		hash_each(thread, source->process->threads) {
			const struct hooked_thread *hooked = source_thread(source, thread);
			if (hooked->mechanism)
				mechanism = hooked->mechanism;
		}
		Wire__HookState *state =
			source_describe_hook(source, hook_name(hook), mechanism->name, ret);
		state->places = hook->located->n_sites;
		state->cost = mechanism->cost();
		state->reason = xstrdup(hooks->fallback_reason);
	}
}

static void close_source(struct source *source)
{
	struct hooks *hooks = hooks_of(source);
	jump_close(hooks);
	programs_close(hooks);
	free(hooks->fallback_reason);
	array_each(hook, hooks->items, hooks->count) {
		semaphores_lower(source->process, &hook->raised);
		message_free(hook->located);
	}
	free(hooks->items);
	breakpoint_stop_close(hooks);
}

const struct source_type hooks_source = {
	.position = 50,
	.size = sizeof(struct hooks),
	.thread_size = sizeof(struct hooked_thread),
	.is_wanted = is_wanted,
	.open = open_source,
	.start = start,
	.open_thread = open_thread,
	.close_thread = close_thread,
	.close = close_source,
	.thread_mechanism = thread_mechanism,
	.notify = notify,
	.drain = drain,
	.on_record = on_record,
	.plan = add_to_plan,
	.on_report = on_report,
	.describe_hooks = describe,
};
