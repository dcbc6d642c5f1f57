// One collector at work on one process.
#include "hostd/collect/run.h"

#include "collectors/builtin.h"
#include "hostd/collect/coverage.h"
#include "hostd/collect/delivery.h"
#include "hostd/collect/recording.h"
#include "hostd/collect/worker.h"
#include "hostd/kernel/ranks.h"
#include "hostd/kernel/task.h"
#include "protocol/describe.h"

#define WORKER_INTERVAL (5 * MILLISECOND)

Wire__Loss *run_note_loss(struct run *run, const char *reason, int64_t count)
{
	return journal_note_loss(run->process->journal, run->wanted->id, run->process->id, reason,
				 count);
}

// Of several plugins with one name, the one that was loaded last counts.
static const Wire__Plugin *find_plugin(const struct facilities *facilities, const char *name)
{
	for (size_t i = facilities->plugin_count; i > 0; i--)
		if (!strcmp(facilities->plugins[i - 1]->name, name))
			return facilities->plugins[i - 1];
	return NULL;
}

static void warn_if_trusted(struct run *run)
{
	array_each(hook, run->wants->hooks, run->wants->n_hooks) {
		if (!(*hook)->calls || !((*hook)->calls->flags & EXPSH_TRUSTED))
			continue;
		strings_addf(
			&run->process->warnings,
			"the plugin %s calls functions and reads memory within the process\n  A "
			"mistake in it can crash the process. -v nopatch refuses it.",
			run->wanted->type);
		return;
	}
}

static struct error *start_plugin(struct run *run, const Wire__Start *start)
{
	const struct facilities *facilities = run->process->facilities;
	const Wire__Plugin *plugin = find_plugin(facilities, run->wanted->type);
	if (!plugin)
		return error_new("its plugin is not loaded");
	cleanup_message Wire__Reply *reply = NULL;
	TRY(worker_start(facilities->worker_program, plugin, start, reports_take, run, &reply,
			 &run->worker));
	run->description = take_ptr(reply->description);
	run->wants = take_ptr(reply->wants);
	if (run->description->n_fields != run->wanted->fields)
		return error_new("its fields are not those in the experiment");
	warn_if_trusted(run);
	return NULL;
}

static struct error *start_collector(struct run *run)
{
	const Wire__Collection *wanted = run->wanted;
	const struct journal *journal = run->process->journal;
	Wire__Start *start = BODY(Start, start, .pid = run->process->pid, .params = wanted->params,
				  .n_params = wanted->n_params, .name = wanted->name,
				  .origin = journal->origin + *journal->clock_offset, .rank = -1);
	char program[16] = "";
	if (!process_is_host(run->process)) {
		task_name(start->pid, start->pid, program);
		start->rank = ranks_look_up(start->pid).rank;
	}
	start->program = program;

	const struct expsh_collector *builtin = builtin_collector(wanted->type);
	if (!builtin || wanted->is_plugin)
		return start_plugin(run, start);
	run->description = describe_collector(builtin);
	for (; run->description->n_fields > wanted->fields; run->unstored_fields++)
		message_free(run->description->fields[--run->description->n_fields]);
	return driver_start(builtin, start, reports_take, run, &run->wants, &run->driver);
}

static struct error *open_sources(struct run *run)
{
	struct subscription *subscription = &run->subscription;
	subscription->description = run->description;
	subscription->wants = run->wants;
	for (const struct source_type *const *type = source_types; *type; type++) {
		if (!(*type)->is_wanted(subscription))
			continue;
		if (process_is_host(run->process) && !(*type)->serves_hosts)
			return error_new("a collector for hosts can ask only for a timer");
		TRY(source_open(*type, subscription));
	}
	return NULL;
}

void run_announce_closing(struct run *run)
{
	if (!run->is_closing)
		run_notify(run, &(struct notice){ .kind = NOTICE_CLOSING });
	run->is_closing = true;
}

static void close_sources(struct run *run)
{
	run_announce_closing(run);
	ruleset_clear(&run->subscription.rules);
	hash_each(thread, run->process->threads)
		coverage_forget(run, thread);
	sources_close(&run->subscription);
}

static void set_wanted(struct run *run, const Wire__Collection *wanted)
{
	message_free(run->wanted);
	run->wanted = message_copy(wanted);
	run->subscription.wanted = run->wanted;
}

struct error *run_new(struct process *process, const Wire__Collection *wanted, struct run **ret)
{
	struct run *run = NEW(struct run, .process = process, .reports.wake_at = NEVER,
			      .subscription = { .process = process, .sink = &delivery_sink });
	set_wanted(run, wanted);
	struct error *err = start_collector(run);
	if (!err)
		err = open_sources(run);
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

struct error *run_set_rules(struct run *run, const Wire__Collection *wanted)
{
	set_wanted(run, wanted);
	if (run->has_failed)
		return NULL;
	ruleset_clear(&run->subscription.rules);
	TRY(ruleset_decode(wanted->rules, wanted->n_rules, &run->subscription.rules));
	run_notify(run, &(struct notice){ .kind = NOTICE_NEW_RULES });
	int64_t now = clock_now();
	hash_each(thread, run->process->threads)
		coverage_review(run, thread, now);
	run_each_source(source, run)
		if (source->type->start)
			TRY(source->type->start(source));
	return NULL;
}

void run_notify(struct run *run, const struct notice *notice)
{
	run_each_source(source, run)
		source_notify(source, notice);
}

void run_fail(struct run *run, const char *why)
{
	if (!run->failure)
		run->failure = xasprintf("%s has stopped collecting: %s", run->wanted->name, why);
}

static void stop_collector(struct run *run)
{
	if (run->driver)
		driver_stop(take_ptr(run->driver));
	if (run->worker)
		worker_stop(take_ptr(run->worker), true);
}

static void end_early(struct run *run)
{
	run->has_failed = true;
	close_sources(run);
	stop_collector(run);
	run_note_loss(run, run->failure, 0);
	strings_addf(&run->process->warnings,
		     "pid %d: %s\n  Its data so far is kept. To try again, detach and attach it, "
		     "or change a parameter.",
		     run->process->pid, run->failure);
}

// Ends a faulty worker at once, without a call of its plugin's stop function.
static void abandon_worker(struct run *run, const char *why)
{
	run_fail(run, why);
	worker_stop(take_ptr(run->worker), false);
}

static void serve_worker(struct run *run, bool exact)
{
	// The agent's loop may turn far more often than a worker needs it.
	if (!exact && clock_now() < run->next_exchange)
		return;
	run->next_exchange = clock_now() + WORKER_INTERVAL;
	cleanup_error struct error *err = worker_exchange(run->worker, exact);
	cleanup_free char *printed = worker_take_output(run->worker);
	if (printed)
		strings_addf(&run->process->warnings,
			     "%s prints, and its output is thrown away: %s", run->description->name,
			     printed);
	if (recording_is_flooded(run))
		abandon_worker(run, "it floods: too many different records at a time");
	else if (err)
		abandon_worker(run, err->message);
}

static void wake_collector(struct run *run, bool exact)
{
	if (exact && run->wants->flushes)
		run_deliver_for_host(run, WIRE__EVENT__KIND__FLUSH);
	if (clock_now() >= run->reports.wake_at) {
		run->reports.wake_at = NEVER;
		run_deliver_for_host(run, WIRE__EVENT__KIND__WAKE);
	}
}

int64_t run_work(struct run *run, bool exact)
{
	if (run->has_failed)
		return NEVER;
	int64_t wake = NEVER;
	run_each_source(source, run) {
		if (!source->type->poll)
			continue;
		int64_t next = source->type->poll(source, exact);
		wake = MIN(wake, next);
	}
	wake_collector(run, exact);
	if (run->worker)
		serve_worker(run, exact);
	if (run->failure) {
		end_early(run);
		return NEVER;
	}
	if (run->worker && worker_is_busy(run->worker))
		wake = MIN(wake, run->next_exchange);
	return MIN(wake, run->reports.wake_at);
}

void run_free(struct run *run)
{
	close_sources(run);
	stop_collector(run);
	reports_clear(&run->reports);
	readings_clear(&run->readings);
	recording_free(run->recording);
	free(run->failure);
	message_free(run->description);
	message_free(run->wants);
	message_free(run->wanted);
	free(run);
}
