// The source of crashes: an event for each thread of a process that a signal is about to end.
#include "base/signals.h"
#include "hostd/inspect/frame_variables.h"
#include "hostd/sources/source.h"
#include "hostd/stacks/fault.h"
#include "hostd/stacks/stack.h"

static bool is_wanted(const struct subscription *subscription)
{
	return subscription->wants->crashes;
}

static struct error *open_source(struct source *source)
{
	if (source->process->wanted->nostop)
		return error_new("it stops a thread at each signal, which -v nostop forbids");
	source->mechanism = "ptrace";
	source->needs_plan = true;
	return NULL;
}

static void add_to_plan(struct source *source, struct source_plan *plan)
{
	(void)source;
	plan->plan->crashes = true;
}

// The fault is NULL for a thread other than the one that has the signal.
static void emit_thread(struct source *source, struct inspector *inspector,
			const Wire__Snapshot *snapshot, const Wire__Fault *fault, int64_t time)
{
	struct subscription *subscription = source->subscription;
	struct thread *thread = source_meet_thread(source, snapshot->held_tid, time);
	struct unwound stack;
	stack_unwind(inspector->space, snapshot, &stack);
	struct saved_stack saved = subscription->sink->save_stack(subscription, &stack);
	cleanup_strings struct strings variables = { 0 };
	frames_of_thread(inspector, snapshot->held_tid, snapshot);
	frame_variables_list(inspector, true, false, &variables);
	cleanup_free char *name = fault ? signal_name(fault->signal) : NULL;
	source_emit(source, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__CRASH, .has_frame = true,
			 .stamp = BODY(Stamp, stamp, .time = time, .frame = saved.frame),
			 .name = name, .has_address = fault && fault->has_address,
			 .data = fault ? (int64_t)fault->address : 0, .variables = variables.items,
			 .n_variables = variables.count));
	saved_stack_clear(&saved);
}

// The whole process dies, so all of its threads count, whichever of them the user has chosen.
static void on_report(struct source *source, const Wire__Message *report)
{
	if (report->body_case != WIRE__MESSAGE__BODY_CONSULT)
		return;
	const Wire__Consult *crash = report->consult;
	struct space *space = &source->process->space;
	int64_t time = clock_now();
	space_refresh(space);
	const Wire__Fault *fault = fault_find_first(space, crash->faults, crash->n_faults);
	cleanup_inspector struct inspector inspector;
	inspector_open(&inspector, space);
	emit_thread(source, &inspector, fault->snapshot, fault, time);
	array_each(snapshot, crash->threads, crash->n_threads)
		emit_thread(source, &inspector, *snapshot, NULL, time);
}

const struct source_type crashes_source = {
	.position = 70,
	.size = sizeof(struct source),
	.is_wanted = is_wanted,
	.open = open_source,
	.plan = add_to_plan,
	.on_report = on_report,
};
