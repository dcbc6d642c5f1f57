// Applies a run's rules to threads.
#include "hostd/collect/coverage.h"

#include "hostd/collect/delivery.h"

// Returns the mechanism that the collector names, or else that of its last source that names one.
static const char *find_mechanism(struct run *run, struct thread *thread)
{
	if (run->wants->mechanism && *run->wants->mechanism)
		return run->wants->mechanism;
	const char *mechanism = "a timer"; // for a collector that has asked for no events
	run_each_source(source, run) {
		if (source->type->thread_mechanism)
			mechanism = source->type->thread_mechanism(source, thread);
		else if (source->mechanism)
			mechanism = source->mechanism;
	}
	return mechanism;
}

void coverage_report(struct run *run, struct thread *thread, int64_t time)
{
	struct thread_coverage *coverage = subscription_coverage(&run->subscription, thread);
	const char *mechanism = coverage->is_on ? find_mechanism(run, thread) : NULL;
	if (mechanism == coverage->reported_mechanism)
		return;
	coverage->reported_mechanism = mechanism;
	struct journal *journal = run->process->journal;
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->coverage, batch->n_coverage,
		   NEW_BODY(Coverage, coverage, .collector = run->wanted->id,
			    .thread = thread->serial, .time = journal_time(journal, time),
			    .mechanism = xstrdup(mechanism ?: "")));
}

static void switch_thread(struct run *run, struct thread *thread, bool on, int64_t time)
{
	struct thread_coverage *coverage = subscription_coverage(&run->subscription, thread);
	if (on == coverage->is_on)
		return;
	coverage->is_on = on;
	coverage->since = time;
	run_each_source(source, run) {
		if (on && source->type->open_thread)
			source->type->open_thread(source, thread);
		if (!on && source->type->close_thread)
			source->type->close_thread(source, thread);
	}
	if (!on && run->wants->thread_ends)
		run_deliver(run, thread,
			    BODY(Event, event, .kind = WIRE__EVENT__KIND__THREAD_END,
				 .stamp = BODY(Stamp, stamp, .time = time)));
	coverage_report(run, thread, time);
}

void coverage_review(struct run *run, struct thread *thread, int64_t time)
{
	const struct ruleset *rules = &run->subscription.rules;
	bool on = ruleset_covers(rules, thread->number, thread->tid, thread->name);
	switch_thread(run, thread, on, time);
	run_notify(run, &(struct notice){ .kind = NOTICE_THREAD_REVIEWED, .thread = thread });
}

void coverage_forget(struct run *run, struct thread *thread)
{
	switch_thread(run, thread, false, clock_now());
	run_notify(run, &(struct notice){ .kind = NOTICE_THREAD_GONE, .thread = thread });
	run_each_source(source, run)
		thread_free_state(thread, source);
	thread_free_state(thread, &run->subscription);
}
