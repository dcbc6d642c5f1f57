// The source of function hooks: entries to functions, returns from them, and markers.
#include "hostd/sources/hooks/hooks.h"

#include "hostd/sources/hooks/breakpoint_stop.h"
#include "hostd/sources/hooks/call_rings.h"
#include "hostd/sources/hooks/choose.h"
#include "hostd/sources/hooks/hardware_event.h"
#include "hostd/sources/hooks/sites.h"
#include "hostd/sources/hooks/uprobe.h"

#define DRAIN_INTERVAL (5 * MILLISECOND)

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->n_hooks > 0;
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

	hooks->lacks_perf_events = !hardware_event_is_allowed();
	const struct hook_mechanism *mechanism = hooks_choose(hooks, NULL);
	bool stops = mechanism == &breakpoint_stop_mechanism;
	if (stops && source->process->wanted->nostop)
		return error_new("its hooks would stop threads, which -v nostop forbids");
	if (hooks->lacks_perf_events && source->process->wanted->nopatch)
		return error_new("without perf events its hooks would patch the code, which -v "
				 "nopatch forbids");

	source->mechanism = mechanism->name;
	source->is_traced = stops;
	source->needs_births = true;
	source->needs_plan = true;
	if (!stops)
		source->drain_interval = DRAIN_INTERVAL;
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
	if (source->is_traced)
		end_late_events(source, thread);
	else
		call_rings_open(hooks_of(source), thread);
}

static void close_thread(struct source *source, struct thread *thread)
{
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
	if (source->is_traced)
		return;
	hash_each(thread, source->process->threads) {
		if (!source_covers(source, thread))
			continue;
		call_rings_close(hooks_of(source), thread);
		call_rings_open(hooks_of(source), thread);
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

static void notify(struct source *source, const struct notice *notice)
{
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
static bool plan_hook(struct hooks *hooks, struct hook *hook, Wire__Plan *plan)
{
	struct source *source = &hooks->source;
	cleanup_message Wire__Breakpoint *before = take_ptr(hook->located);
	cleanup_error struct error *err = sites_locate(hooks, hook);
	semaphores_forget_gone(source->process, &hook->raised);
	if (source->is_traced || hook->needs_semaphores)
		sites_raise_semaphores(hooks, hook);
	if (source->is_traced)
		breakpoint_stop_plan(hooks, hook, err, plan);
	return !message_equal(before, hook->located);
}

static void add_to_plan(struct source *source, struct source_plan *plan)
{
	struct hooks *hooks = hooks_of(source);
	bool has_changed = false;
	hooks->awaits_libraries = false;
	array_each(hook, hooks->items, hooks->count)
		if (plan_hook(hooks, hook, plan->plan))
			has_changed = true;
	if (has_changed)
		reopen_threads(source);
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

static void close_source(struct source *source)
{
	struct hooks *hooks = hooks_of(source);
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
	.open_thread = open_thread,
	.close_thread = close_thread,
	.close = close_source,
	.thread_mechanism = thread_mechanism,
	.notify = notify,
	.drain = drain,
	.on_record = on_record,
	.plan = add_to_plan,
	.on_report = on_report,
};
