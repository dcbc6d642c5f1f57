// Presents a collector that runs inside hostd as a source.
#include "hostd/collect/coverage.h"
#include "hostd/collect/probing.h"
#include "hostd/trace/tracing.h"

static const struct engine *const engines[] = {
	&probing_engine, // hooks
	&tracing_engine, // trace rings

	// commands
	// files
};

const struct engine *engine_find(const char *type)
{
	array_each(engine, engines, LENGTH(engines))
		if (!strcmp((*engine)->type, type))
			return *engine;
	return NULL;
}

const char *run_param(const struct run *run, const char *name)
{
	array_each(each, run->wanted->params, run->wanted->n_params)
		if (starts_with(*each, name) && (*each)[strlen(name)] == '=')
			return *each + strlen(name) + 1;
	return "";
}

bool run_covers_all(const struct run *run)
{
	return subscription_covers_all(&run->subscription);
}

struct cover *run_cover(struct run *run, struct thread *thread)
{
	struct cover *cover = thread_get_state(thread, &run->engine, sizeof(*cover));
	cover->run = run;
	cover->on = subscription_coverage(&run->subscription, thread)->is_on;
	return cover;
}

void run_report_coverage(struct cover *cover, struct thread *thread, int64_t time)
{
	coverage_report(cover->run, thread, time);
}

const char *run_thread_mechanism(struct source *source, struct thread *thread)
{
	struct run *run = run_of(source->subscription);
	return run_cover(run, thread)->mechanism ?: run->mechanism ?: "a timer";
}

void run_stop_engine(struct run *run)
{
	if (run->engine && run->engine->stop && run->state)
		run->engine->stop(run);
	run->state = NULL;
}

static bool is_wanted(const struct subscription *subscription)
{
	return run_of(subscription)->engine != NULL;
}

static void switch_thread(struct source *source, struct thread *thread)
{
	struct run *run = run_of(source->subscription);
	if (run->engine->on_switch && run->state)
		run->engine->on_switch(run_cover(run, thread), thread);
}

static int64_t poll_engine(struct source *source, bool exact)
{
	struct run *run = run_of(source->subscription);
	return run->engine->work && run->state ? run->engine->work(run, exact) : NEVER;
}

static void notify(struct source *source, const struct notice *notice)
{
	struct run *run = run_of(source->subscription);
	if (notice->kind == NOTICE_CLOSING)
		run_stop_engine(run);
	if (notice->kind == NOTICE_THREAD_GONE)
		thread_free_state(notice->thread, &run->engine);
}

const struct source_type legacy_engine_source = {
	.size = sizeof(struct source),
	.serves_hosts = true,
	.is_wanted = is_wanted,
	.open_thread = switch_thread,
	.close_thread = switch_thread,
	.poll = poll_engine,
	.thread_mechanism = run_thread_mechanism,
	.notify = notify,
};
