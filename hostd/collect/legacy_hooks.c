// Presents hooks.c and tracing.c as sources.
#include "hostd/collect/hooks.h"
#include "hostd/trace/tracing.h"

static void claim_records(struct source *source, struct records *records, size_t first)
{
	for (size_t i = first; i < records->count; i++)
		records->items[i].owner = source;
}

static bool wants_hooks(const struct subscription *subscription)
{
	return subscription->wants->n_hooks != 0;
}

static struct error *open_hooks(struct source *source)
{
	struct run *run = run_of(source->subscription);
	TRY(hooks_start(run));
	source->is_traced = run->hooks_stop;
	source->drain_interval = run->hooks_stop ? 0 : 5 * MILLISECOND;
	source->needs_births = true;
	source->needs_plan = true;
	return NULL;
}

static void switch_hooks(struct source *source, struct thread *thread)
{
	hooks_switch(run_cover(run_of(source->subscription), thread), thread);
}

static void close_hooks(struct source *source)
{
	hooks_stop(run_of(source->subscription));
}

static void notify_hooks(struct source *source, const struct notice *notice)
{
	if (notice->kind == NOTICE_BREAKPOINTS)
		hooks_make_way(source->process);
	if (notice->kind == NOTICE_THREAD_GONE)
		thread_free_state(notice->thread, &run_of(source->subscription)->engine);
}

static void drain_hooks(struct source *source, struct records *ret)
{
	size_t first = ret->count;
	hooks_drain(run_of(source->subscription), ret);
	claim_records(source, ret, first);
}

static void on_call(struct source *source, struct thread *thread, const struct record *record,
		    int64_t time)
{
	if (record->kind == RECORD_CALL)
		hooks_on_record(run_of(source->subscription), thread, record, time);
}

static void plan_hooks(struct source *source, struct source_plan *plan)
{
	plan->may_change |= hooks_plan(run_of(source->subscription), plan->plan);
}

static void on_report(struct source *source, const Wire__Message *report)
{
	// hooks.c serves all the runs of a process at once.
	const struct run *first = source->process->runs;
	while (first && !first->hooks)
		first = first->next;
	if (first != run_of(source->subscription))
		return;
	if (report->body_case == WIRE__MESSAGE__BODY_EVENT && report->event->hook)
		hooks_on_event(source->process, report->event);
	if (report->body_case == WIRE__MESSAGE__BODY_PLACED)
		hooks_on_placed(source->process, report->placed);
}

const struct source_type legacy_hooks_source = {
	.size = sizeof(struct source),
	.is_wanted = wants_hooks,
	.open = open_hooks,
	.open_thread = switch_hooks,
	.close_thread = switch_hooks,
	.close = close_hooks,
	.thread_mechanism = run_thread_mechanism,
	.notify = notify_hooks,
	.drain = drain_hooks,
	.on_record = on_call,
	.plan = plan_hooks,
	.on_report = on_report,
};

static bool wants_trace(const struct subscription *subscription)
{
	return run_of(subscription)->engine == &tracing_engine;
}

static struct error *open_trace(struct source *source)
{
	source->needs_plan = source->process->wanted->launched;
	return NULL;
}

static void notify_trace(struct source *source, const struct notice *notice)
{
	if (notice->kind == NOTICE_LIBRARIES)
		tracing_search(run_of(source->subscription));
	if (notice->kind == NOTICE_FLUSH_KEPT)
		tracing_take_kept(run_of(source->subscription));
}

static void drain_trace(struct source *source, struct records *ret)
{
	size_t first = ret->count;
	tracing_drain(run_of(source->subscription), ret);
	claim_records(source, ret, first);
}

static void on_switch(struct source *source, struct thread *thread, const struct record *record,
		      int64_t time)
{
	if (record->kind == RECORD_SWITCH)
		tracing_on_switch(run_of(source->subscription), thread, record, time);
}

static void plan_trace(struct source *source, struct source_plan *plan)
{
	tracing_plan(run_of(source->subscription), &plan->waits);
}

const struct source_type legacy_trace_source = {
	.size = sizeof(struct source),
	.is_wanted = wants_trace,
	.open = open_trace,
	.notify = notify_trace,
	.drain = drain_trace,
	.on_record = on_switch,
	.plan = plan_trace,
};
