// One collector at work on one process.
#include "hostd/collect/run.h"

#include <utlist.h>

#include "collectors/builtin.h"
#include "hostd/collect/sampling.h"

// An event, with what emit needs to know of it.
struct delivery {
	struct expsh_event event;
	const struct thread *thread;
};

static const char *api_param(struct expsh_run *public, const char *name)
{
	const Wire__Collection *wanted = ((struct run *)public)->wanted;
	array_each(param, wanted->params, wanted->n_params)
		if (starts_with(*param, name) && (*param)[strlen(name)] == '=')
			return *param + strlen(name) + 1;
	return NULL;
}

static double api_number(struct expsh_run *public, const char *name)
{
	return strtod(api_param(public, name) ?: "0", NULL);
}

static int api_sample(struct expsh_run *public, double hertz)
{
	if (!(hertz >= 1e-3 && hertz <= 1e5))
		return -1;
	// A little off the round figure, so that it cannot keep step with a program's own cycle.
	((struct run *)public)->period = (int64_t)(0.9931e6 / hertz) * MICROSECOND;
	return 0;
}

static uint32_t frame_at(struct process *process, uint64_t address)
{
	const struct region *region = space_find(&process->space, address);
	if (!region && clock_now() - process->space.read_at > MILLISECOND) {
		space_refresh(&process->space);
		region = space_find(&process->space, address);
	}
	return journal_frame(process->journal, region ? region->object : NULL,
			     region ? region_offset(region, address) : 0);
}

static int api_emit(struct expsh_run *public, const struct expsh_event *event,
		    const union expsh_value *values)
{
	struct run *run = (struct run *)public;
	struct entry entry = {
		.collector = run->wanted->id,
		.process = run->process->id,
		.thread = ((const struct delivery *)event)->thread->serial,
		.frame = event->address ? frame_at(run->process, event->address) : 0,
		.time = event->time,
		.fields = run->collector->fields,
		.values = values,
	};
	journal_add(run->process->journal, &entry);
	return 0;
}

static const struct expsh_agent api = { sizeof(api), api_param, api_number, api_sample, api_emit };

void run_deliver(struct run *run, const struct thread *thread, int64_t time, uint64_t address,
		 int64_t cpu_time)
{
	struct delivery delivery = {
		{ sizeof(struct expsh_event), time, run->process->pid, thread->tid, thread->number,
		  address, cpu_time },
		thread,
	};
	int (*callback)(struct expsh_run *, const struct expsh_event *) =
		address ? run->collector->on_sample : run->collector->on_unsampled;
	if (callback && callback(&run->public, &delivery.event))
		journal_note_loss(run->process->journal, run->wanted->id, run->process->id,
				  "events made the collector fail", 1);
}

struct error *run_new(struct process *process, const Wire__Collection *wanted, struct run **ret)
{
	const struct expsh_collector *collector = builtin_collector(wanted->type);
	if (!collector)
		return error_new("there is no collector '%s'", wanted->type);
	cleanup_free struct run *run =
		NEW(struct run, .public = { .agent = &api, .pid = process->pid },
		    .collector = collector, .process = process, .wanted = message_copy(wanted));
	if (collector->start && collector->start(&run->public)) {
		message_free(run->wanted);
		return error_new("%s could not start", collector->name);
	}
	*ret = take_ptr(run);
	return NULL;
}

bool run_can_become(const struct run *run, const Wire__Collection *wanted)
{
	Wire__Collection with_our_rules = *wanted;
	with_our_rules.rules = run->wanted->rules;
	with_our_rules.n_rules = run->wanted->n_rules;
	return message_equal(run->wanted, &with_our_rules);
}

static void clear_rules(struct run *run)
{
	array_each(rule, run->rules, run->rule_count)
		selection_clear(&rule->threads);
	free(take_ptr(run->rules));
	run->rule_count = 0;
}

struct error *run_set_rules(struct run *run, const Wire__Collection *wanted)
{
	message_free(run->wanted);
	run->wanted = message_copy(wanted);
	clear_rules(run);
	array_each(rule, wanted->rules, wanted->n_rules)
		TRY(selection_decode(
			(*rule)->threads,
			&array_push(run->rules, run->rule_count, { .on = (*rule)->on })->threads));
	sampling_choose_sources(run);
	int64_t now = clock_now();
	hash_each(thread, run->process->threads)
		run_review_thread(run, thread, now);
	sampling_cover_newcomers(run);
	return sampling_check_any(run);
}

bool run_covers_all(const struct run *run)
{
	return run->rule_count == 1 && run->rules->on && selection_is_all(&run->rules->threads);
}

bool run_is_open(const struct run *run)
{
	array_each(rule, run->rules, run->rule_count)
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
	const char *mechanism = cover->on ? sampling_mechanism(cover) : NULL;
	if (mechanism == cover->reported)
		return;
	cover->reported = mechanism;
	struct journal *journal = cover->run->process->journal;
	Wire__Batch *batch = journal_batch(journal);
	array_push(batch->coverage, batch->n_coverage,
		   NEW_BODY(Coverage, coverage, .collector = cover->run->wanted->id,
			    .thread = thread->serial, .time = journal_time(journal, time),
			    .mechanism = xstrdup(mechanism ?: "")));
}

static void switch_thread(struct cover *cover, struct thread *thread, bool on, int64_t time)
{
	if (on == cover->on)
		return;
	if (on)
		sampling_begin(cover, thread, time);
	else
		sampling_end(cover, thread);
	cover->on = on;
	cover->since = time;
	run_report_coverage(cover, thread, time);
}

void run_review_thread(struct run *run, struct thread *thread, int64_t time)
{
	bool on = false;
	array_each(rule, run->rules, run->rule_count)
		if (selection_matches(&rule->threads, thread->number, thread->tid, thread->name))
			on = rule->on;
	switch_thread(run_cover(run, thread), thread, on, time);
}

void run_forget_thread(struct run *run, struct thread *thread)
{
	struct cover *cover = run_cover(run, thread);
	switch_thread(cover, thread, false, clock_now());
	LL_DELETE(thread->covers, cover);
	free(cover->events);
	free(cover);
}

void run_free(struct run *run)
{
	hash_each(thread, run->process->threads)
		run_forget_thread(run, thread);
	sampling_close(run);
	if (run->collector->stop)
		run->collector->stop(&run->public);
	clear_rules(run);
	idset_clear(&run->refused);
	free(run->refusal);
	message_free(run->wanted);
	free(run);
}
