// The way of events from a run's sources to its collector.
#include "hostd/collect/delivery.h"

#include "hostd/collect/coverage.h"
#include "hostd/collect/frames.h"
#include "hostd/collect/recording.h"
#include "hostd/collect/worker.h"
#include "hostd/stacks/filter.h"
#include "hostd/stacks/stack.h"

// Returns whether the collector wants the stack.
static bool apply_filter(struct run *run, struct unwound *stack, char **caller)
{
	const Wire__StackFilter *filter = run->wants->filter;
	enum filter_result result = filter_stack(&run->process->space, filter, stack, caller);
	if (result == FILTER_CANNOT_TELL) {
		cleanup_free char *reason =
			xasprintf("stacks were cut short, and may have been in %s", filter->title);
		run_note_loss(run, reason, 1);
	}
	return result == FILTER_IN_CALL;
}

// Leaves out the frames that the collector skips, and names what is then innermost.
static void find_caller(struct run *run, struct unwound *stack, struct saved_stack *ret)
{
	const struct space *space = &run->process->space;
	bool has_caller = stack->count > 0;
	if (run->wants->skipped)
		has_caller = filter_skip_frames(space, run->wants->skipped, stack, &ret->callee);
	if (has_caller)
		ret->caller = stack_name_function(space, stack->addresses[0]);
	else if (!stack->is_whole)
		ret->caller = xstrdup(UNKNOWN_FUNCTION);
}

static struct saved_stack save_stack(struct subscription *subscription, struct unwound *stack)
{
	struct run *run = run_of(subscription);
	struct saved_stack saved = { 0 };
	if (run->wants->filter && !apply_filter(run, stack, &saved.caller))
		return saved;
	if (!run->wants->filter && run->wants->hooks_calls)
		find_caller(run, stack, &saved);
	if (stack_describe_gap(stack))
		run_note_loss(run, stack_describe_gap(stack), 1);
	saved.frame = frames_add_stack(&run->process->space, run->process->journal, stack);
	return saved;
}

static bool is_from_trace_rings(const Wire__Event *event)
{
	return event->kind == WIRE__EVENT__KIND__TRACE_POINT ||
	       event->kind == WIRE__EVENT__KIND__SCHEDULE;
}

static bool has_place_in_code(const Wire__Event *event)
{
	return !event->has_frame && event->kind != WIRE__EVENT__KIND__UNSAMPLED &&
	       event->kind != WIRE__EVENT__KIND__THREAD_END && !is_from_trace_rings(event);
}

static uint32_t find_frame(struct run *run, const Wire__Event *event)
{
	struct space *space = &run->process->space;
	struct journal *journal = run->process->journal;
	if (!has_place_in_code(event))
		return 0;

	bool has_stack = event->snapshot && (run->wants->stacks || event->hook);
	if (!has_stack) {
		uint32_t caller = 0;
		// The caller is a return address, and the byte before it is in the call.
		if (event->caller)
			caller = frames_add_address(space, journal, 0, event->caller - 1, true);
		return frames_add_address(space, journal, caller, event->address, false);
	}

	unsigned flags = event->kind == WIRE__EVENT__KIND__SYSCALL ? FRAMES_SKIP_RUNTIME : 0;
	const char *gap;
	uint32_t frame = frames_add_snapshot(space, journal, event->snapshot, flags, &gap);
	if (gap)
		run_note_loss(run, gap, 1);
	// At a return, the function itself has already left the stack.
	if (event->kind == WIRE__EVENT__KIND__RETURN)
		return frames_add_address(space, journal, frame, event->address, true);
	return frame;
}

static void hand_over(struct run *run, Wire__Event *event)
{
	const struct journal *journal = run->process->journal;
	if (journal->congested)
		event->backlog |= EXPSH_LINK_BEHIND;
	if (journal->coarseness > 1)
		event->backlog |= EXPSH_SHELL_BEHIND;

	if (is_from_trace_rings(event))
		recording_allow_single(run);
	if (run->driver)
		driver_deliver(run->driver, event);
	else if (run->worker && !worker_deliver(run->worker, event))
		run_note_loss(run, "events were dropped, as the plugin could not keep up",
			      MAX(event->count, 1));
}

// A sample that comes with a frame has been through the filter already.
static void hand_over_filtered(struct run *run, Wire__Event *sample)
{
	cleanup_free char *caller = NULL;
	if (!sample->stamp->frame && sample->snapshot) {
		struct unwound stack;
		stack_unwind(&run->process->space, sample->snapshot, &stack);
		struct saved_stack saved = save_stack(&run->subscription, &stack);
		caller = saved.caller;
		sample->stamp->frame = saved.frame;
		sample->caller_name = caller;
	}
	sample->snapshot = NULL;
	if (sample->stamp->frame)
		hand_over(run, sample);
}

void run_deliver(struct run *run, struct thread *thread, Wire__Event *event)
{
	if (!thread->serial)
		process_announce(run->process, thread);
	// The source may hand the same event to the runs of other experiments too.
	Wire__Stamp stamp = *event->stamp;
	Wire__Event placed = *event;
	stamp.thread = thread->serial;
	placed.stamp = &stamp;
	placed.pid = run->process->pid;
	placed.tid = thread->tid;
	placed.thread = thread->number;

	if (run->wants->filter && event->kind == WIRE__EVENT__KIND__SAMPLE) {
		hand_over_filtered(run, &placed);
		return;
	}
	if (!stamp.frame)
		stamp.frame = find_frame(run, event);
	placed.snapshot = NULL;
	hand_over(run, &placed);
}

// Lists the processes of the experiment that a host's stand-in process belongs to.
static size_t list_pids(const struct process *host, int32_t **ret)
{
	size_t count = 0;
	array_each(each, host->facilities->processes, host->facilities->process_count) {
		const struct process *process = *each;
		if (process->journal == host->journal && !process_is_host(process))
			array_push(*ret, count, process->pid);
	}
	return count;
}

void run_deliver_for_host(struct run *run, Wire__Event__Kind kind)
{
	struct process *process = run->process;
	Wire__Event *event = BODY(Event, event, .kind = kind, .pid = process->pid,
				  .thread = process->host.number,
				  .stamp = BODY(Stamp, stamp, .time = clock_now()));
	cleanup_free int32_t *pids = NULL;
	if (process_is_host(process)) {
		event->n_pids = list_pids(process, &pids);
		event->pids = pids;
	}
	hand_over(run, event);
}

static void emit(struct subscription *subscription, struct thread *thread, Wire__Event *event)
{
	run_deliver(run_of(subscription), thread, event);
}

static Wire__Loss *note_loss(struct subscription *subscription, const char *reason, int64_t count)
{
	return run_note_loss(run_of(subscription), reason, count);
}

static void report_mechanism(struct subscription *subscription, struct thread *thread, int64_t time)
{
	coverage_report(run_of(subscription), thread, time);
}

static void fail(struct subscription *subscription, const char *why)
{
	run_fail(run_of(subscription), why);
}

static void note_dropped(struct subscription *subscription, int64_t count)
{
	recording_note_dropped(run_of(subscription), count);
}

static bool is_strained(const struct subscription *subscription)
{
	return journal_is_strained(subscription->process->journal);
}

const struct sink delivery_sink = {
	.emit = emit,
	.note_loss = note_loss,
	.report_mechanism = report_mechanism,
	.fail = fail,
	.meet_thread = process_meet_thread,
	.save_stack = save_stack,
	.note_dropped = note_dropped,
	.is_strained = is_strained,
	.drain = process_drain,
};
