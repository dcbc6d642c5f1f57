// One collector at work on one process.
#include "hostd/collect/run.h"

#include <utlist.h>

#include "collectors/builtin.h"
#include "hostd/collect/hooks.h"
#include "hostd/collect/mpi.h"
#include "hostd/collect/probing.h"
#include "hostd/collect/recording.h"
#include "hostd/collect/sampling.h"
#include "hostd/collect/stacks.h"
#include "hostd/collect/syscalls.h"
#include "hostd/collect/wall.h"
#include "hostd/collect/worker.h"
#include "hostd/host/log.h"
#include "hostd/host/metrics.h"
#include "hostd/host/status.h"
#include "hostd/trace/tracing.h"
#include "protocol/describe.h"

#define WORKER_INTERVAL (5 * MILLISECOND)

static const struct engine *const engines[] = { &probing_engine, &tracing_engine, &metrics_engine,
						&status_engine,	 &log_engine,	  &mpi_engine };

const char *run_param(const struct run *run, const char *name)
{
	array_each(each, run->wanted->params, run->wanted->n_params)
		if (starts_with(*each, name) && (*each)[strlen(name)] == '=')
			return *each + strlen(name) + 1;
	return "";
}

Wire__Loss *run_note_loss(struct run *run, const char *reason, int64_t count)
{
	return journal_note_loss(run->process->journal, run->wanted->id, run->process->id, reason,
				 count);
}

static uint32_t find_frame(struct run *run, const Wire__Event *event)
{
	struct process *process = run->process;
	bool is_call = event->kind == WIRE__EVENT__KIND__SYSCALL;
	if (event->kind == WIRE__EVENT__KIND__UNSAMPLED)
		return 0;
	if (!event->snapshot || (!run->wants->stacks && !event->hook))
		return stacks_place(&process->space, process->journal,
				    event->caller ? stacks_place(&process->space, process->journal,
								 0, event->caller - 1, true)
						  : 0,
				    event->address, false);
	uint32_t frame = stacks_unwind(&process->space, process->journal, event->snapshot,
				       is_call ? STACKS_CALLER : 0);
	return event->kind == WIRE__EVENT__KIND__RETURN
		       ? stacks_place(&process->space, process->journal, frame, event->address,
				      true)
		       : frame;
}

void run_deliver(struct run *run, struct thread *thread, Wire__Event *event)
{
	if (!thread->serial)
		process_announce(run->process, thread);
	event->pid = run->process->pid;
	event->tid = thread->tid;
	event->thread = thread->number;
	event->stamp->thread = thread->serial;
	Wire__Stamp stamp = *event->stamp;
	stamp.frame = stamp.frame ?: find_frame(run, event);
	Wire__Event plain = *event;
	plain.stamp = &stamp;
	plain.snapshot = NULL;
	if (run->engine && run->engine->deliver && run->state)
		run->engine->deliver(run, thread, &plain);
	else if (run->driver)
		driver_deliver(run->driver, &plain);
	else if (run->worker && !worker_deliver(run->worker, &plain))
		run_note_loss(run, "events were dropped, as the plugin could not keep up",
			      MAX(event->count, 1));
}

void run_deliver_unsampled(struct run *run, struct thread *thread, int64_t time, int64_t cpu_time)
{
	run_deliver(run, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__UNSAMPLED,
			 .stamp = BODY(Stamp, stamp, .time = time), .cpu_time = cpu_time));
}

static struct error *start_collector(struct run *run)
{
	const Wire__Collection *wanted = run->wanted;
	const struct facilities *facilities = run->process->facilities;
	Wire__Start *start = BODY(Start, start, .pid = run->process->pid, .params = wanted->params,
				  .n_params = wanted->n_params);
	const struct expsh_collector *builtin = builtin_collector(wanted->type);
	if (builtin) {
		run->description = describe_collector(builtin);
		array_each(engine, engines, LENGTH(engines)) {
			if (strcmp((*engine)->type, builtin->name) != 0)
				continue;
			run->wants = NEW_BODY(Wants, wants);
			return (run->engine = *engine)->start(run);
		}
		return driver_start(builtin, start, recording_take, run, &run->wants, &run->driver);
	}
	for (size_t i = facilities->plugin_count; i--;) {
		if (strcmp(facilities->plugins[i]->name, wanted->type) != 0)
			continue;
		cleanup_message Wire__Reply *reply = NULL;
		TRY(worker_start(facilities->plugins[i], start, recording_take, run, &reply,
				 &run->worker));
		run->description = take_ptr(reply->description);
		run->wants = take_ptr(reply->wants);
		return run->description->n_fields == wanted->fields
			       ? NULL
			       : error_new("its fields are not those in the experiment");
	}
	return error_new("its plugin is not loaded");
}

static struct error *start_sources(struct run *run)
{
	const Wire__Wants *wants = run->wants;
	if (process_is_host(run->process) &&
	    (wants->period || wants->wall_period || wants->io || wants->syscalls || wants->n_hooks))
		return error_new("a collector for hosts can ask only for a timer");
	run->period = wants->period;
	run->mechanism = run->mechanism ?: "a timer";
	TRY(wall_start(run));
	TRY(syscalls_start(run));
	return hooks_start(run);
}

struct error *run_new(struct process *process, const Wire__Collection *wanted, struct run **ret)
{
	struct run *run = NEW(struct run, .process = process, .wanted = message_copy(wanted));
	struct error *err = start_collector(run) ?: start_sources(run);
	if (err) {
		run_free(run);
		return error_wrap(err, "%s", wanted->type);
	}
	*ret = run;
	return NULL;
}

bool run_can_become(const struct run *run, const Wire__Collection *wanted)
{
	Wire__Collection with_our_rules = *wanted;
	with_our_rules.rules = run->wanted->rules;
	with_our_rules.n_rules = run->wanted->n_rules;
	return message_equal(run->wanted, &with_our_rules);
}

static void apply_rules(struct run *run)
{
	int64_t now = clock_now();
	hash_each(thread, run->process->threads)
		run_review_thread(run, thread, now);
}

struct error *run_set_rules(struct run *run, const Wire__Collection *wanted)
{
	message_free(run->wanted);
	run->wanted = message_copy(wanted);
	if (run->failure)
		return NULL;
	ruleset_clear(&run->rules);
	TRY(ruleset_decode(wanted->rules, wanted->n_rules, &run->rules));
	sampling_choose_sources(run);
	apply_rules(run);
	sampling_cover_newcomers(run);
	return sampling_check_any(run);
}

bool run_covers_all(const struct run *run)
{
	return run->rules.count == 1 && run->rules.items->on &&
	       selection_is_all(&run->rules.items->threads);
}

bool run_is_open(const struct run *run)
{
	array_each(rule, run->rules.items, run->rules.count)
		if (rule->on && selection_is_open(&rule->threads, run->process->next_number))
			return true;
	return false;
}

struct cover *run_cover(struct run *run, struct thread *thread)
{
	struct cover *cover;
	LL_SEARCH_SCALAR(thread->covers, cover, run, run);
	if (!cover) {
		cover = NEW(struct cover, .run = run);
		LL_PREPEND(thread->covers, cover);
	}
	return cover;
}

void run_report_coverage(struct cover *cover, const struct thread *thread, int64_t time)
{
	const struct run *run = cover->run;
	const char *mechanism = !cover->on ? NULL : run->period ? sampling_mechanism(cover) : cover->mechanism ?: run->mechanism;
	if (mechanism == cover->reported)
		return;
	cover->reported = mechanism;
	struct journal *journal = run->process->journal;
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->coverage, batch->n_coverage,
		   NEW_BODY(Coverage, coverage, .collector = run->wanted->id,
			    .thread = thread->serial, .time = journal_time(journal, time),
			    .mechanism = xstrdup(mechanism ?: "")));
}

static void deliver_timer(struct run *run, struct thread *thread, bool first, bool last)
{
	run_deliver(run, thread,
		    BODY(Event, event, .kind = WIRE__EVENT__KIND__TIMER,
			 .stamp = BODY(Stamp, stamp, .time = clock_now(), .first = first,
				       .last = last)));
}

static void switch_thread(struct cover *cover, struct thread *thread, bool on, int64_t time)
{
	struct run *run = cover->run;
	if (on == cover->on)
		return;
	if (on)
		sampling_begin(cover, thread, time);
	else
		sampling_end(cover, thread);
	if (run->wants->interval && !run->wants->once_a_host && !thread->ended)
		deliver_timer(run, thread, on, !on);
	cover->on = on;
	cover->since = time;
	hooks_switch(cover, thread);
	if (run->engine && run->engine->on_switch && run->state)
		run->engine->on_switch(cover, thread);
	run_report_coverage(cover, thread, time);
}

void run_review_thread(struct run *run, struct thread *thread, int64_t time)
{
	struct cover *cover = run_cover(run, thread);
	switch_thread(cover, thread,
		      ruleset_covers(&run->rules, thread->number, thread->tid, thread->name), time);
	syscalls_review(cover, thread);
}

void run_forget_thread(struct run *run, struct thread *thread)
{
	struct cover *cover = run_cover(run, thread);
	switch_thread(cover, thread, false, clock_now());
	syscalls_review(cover, thread);
	LL_DELETE(thread->covers, cover);
	free(cover->events);
	free(cover);
}

// Of an experiment's processes on this host that have the collector, the first speaks for the host.
static bool speaks_for_host(const struct run *run)
{
	const struct facilities *facilities = run->process->facilities;
	array_each(process, facilities->processes, facilities->process_count)
		for (const struct run *other = (*process)->runs; other; other = other->next)
			if ((*process)->journal == run->process->journal &&
			    other->wanted->id == run->wanted->id)
				return other == run;
	return false;
}

static void fire_timer(struct run *run)
{
	run->next_timer =
		MAX(run->next_timer, clock_now() - run->wants->interval / 2) + run->wants->interval;
	if (run->wants->once_a_host) {
		if (speaks_for_host(run))
			deliver_timer(run, &run->process->host, false, false);
		return;
	}
	hash_each(thread, run->process->threads)
		if (run_cover(run, thread)->on)
			deliver_timer(run, thread, false, false);
}

void run_stop_engine(struct run *run)
{
	if (run->engine && run->engine->stop && run->state)
		run->engine->stop(run);
	run->state = NULL;
}

static void stop_sources(struct run *run)
{
	run_stop_engine(run);
	ruleset_clear(&run->rules);
	hash_each(thread, run->process->threads)
		run_forget_thread(run, thread);
	sampling_close(run);
	syscalls_stop(run);
	hooks_stop(run);
	run->period = run->next_poll = run->next_wall = 0;
}

void run_fail(struct run *run, const char *why)
{
	run->failure = xasprintf("%s has stopped collecting: %s", run->wanted->name, why);
	if (run->worker)
		worker_stop(take_ptr(run->worker), false);
	stop_sources(run);
	run_note_loss(run, run->failure, 0);
	strings_addf(&run->process->warnings,
		     "pid %d: %s\n  Its data so far is kept. To try again, detach and attach it, "
		     "or change a parameter.",
		     run->process->pid, run->failure);
}

static void serve_worker(struct run *run, bool exact)
{
	cleanup_error struct error *err = worker_exchange(run->worker, exact);
	cleanup_free char *printed = worker_take_output(run->worker);
	if (printed)
		strings_addf(&run->process->warnings,
			     "%s prints, and its output is thrown away: %s", run->description->name,
			     printed);
	if (recording_is_flooded(run))
		run_fail(run, "it floods: too many different records at a time");
	else if (err)
		run_fail(run, err->message);
}

int64_t run_work(struct run *run, bool exact)
{
	bool has_timer = run->wants->interval && !run->failure;
	if (has_timer && clock_now() >= run->next_timer)
		fire_timer(run);
	wall_tick(run);
	// The loop may turn far more often than a worker needs it.
	if (run->worker && (exact || clock_now() >= run->next_exchange)) {
		run->next_exchange = clock_now() + WORKER_INTERVAL;
		serve_worker(run, exact);
	}
	int64_t next = run->engine && run->engine->work && run->state
			       ? run->engine->work(run, exact)
			       : NEVER;
	next = MIN(next, has_timer ? run->next_timer : NEVER);
	return MIN(MIN(next, run->next_wall ?: NEVER),
		   run->worker && worker_is_busy(run->worker) ? run->next_exchange : NEVER);
}

void run_free(struct run *run)
{
	if (run->wants)
		stop_sources(run);
	if (run->driver)
		driver_stop(run->driver);
	if (run->worker)
		worker_stop(run->worker, true);
	recording_free(run->recording);
	idset_clear(&run->refused);
	free(run->refusal);
	free(run->failure);
	message_free(run->description);
	message_free(run->wants);
	message_free(run->wanted);
	free(run);
}
