// probe: runs a program of setProbe at the hits of functions and markers, and records what the
// program aggregates. base/probe has the language.
#define EXPSH_COLLECTOR_SYMBOL collector_probe
#include <expsh/collector.h>

#include "base/clock.h"
#include "base/hash.h"
#include "collectors/probe/firing.h"
#include "collectors/probe/steps.h"

static const struct expsh_param params[] = {
	{ "program", "", "as given to setProbe", 0, 0 },
	{ "max_cost", "25", "the percent of a thread's time at which it switches itself off", 0.01,
	  100 },
	{ 0 },
};

// In the order of PROBE_HITS and the other indexes in base/probe/aggregation.h.
static const struct expsh_field fields[] = {
	{ "hits", "count", EXPSH_INT, EXPSH_SUM, "calls of its functions, and markers passed" },
	{ "cost", "ns", EXPSH_INT, EXPSH_SUM, "estimated cost" },
	{ "aggregation", "", EXPSH_TEXT, EXPSH_KEY, "its name" },
	{ "kind", "", EXPSH_TEXT, EXPSH_KEY, "its function, settings and types of keys" },
	{ "key", "", EXPSH_TEXT, EXPSH_KEY, "its keys, parted by tabs" },
	{ "bucket", "", EXPSH_INT, EXPSH_KEY, "where a histogram's bucket begins" },
	{ "count", "count", EXPSH_INT, EXPSH_SUM, "values aggregated" },
	{ "sum", "", EXPSH_INT, EXPSH_SUM, "their sum" },
	{ "min", "", EXPSH_INT, EXPSH_MIN, "the least" },
	{ "max", "", EXPSH_INT, EXPSH_MAX, "the greatest" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "hits", EXPSH_ROLE_WEIGHT },
	{ "cost", EXPSH_ROLE_DURATION },
	{ "aggregation", EXPSH_ROLE_AGGREGATION },
	{ "kind", EXPSH_ROLE_AGGREGATOR },
	{ "key", EXPSH_ROLE_TUPLE },
	{ "bucket", EXPSH_ROLE_BUCKET },
	{ "count", EXPSH_ROLE_COUNT },
	{ "sum", EXPSH_ROLE_SUM },
	{ "min", EXPSH_ROLE_MIN },
	{ "max", EXPSH_ROLE_MAX },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vProbe", "its aggregations", "aggregations", "hits" },
	{ "vHits", "its hits, by function", "functions", "hits" },
	{ 0 },
};

enum {
	// A probe switches itself off after this many seconds in a row over its max_cost.
	MOST_COSTLY_SECONDS = 5
};

struct probed_thread {
	int32_t number;
	int64_t cost; // of the thread's hits since the last check
	struct locals locals;
	UT_hash_handle hh;
};

struct probe {
	struct program *program;
	char **kinds; // of the program's aggregations, as text
	struct probe_places places;
	struct probed_thread *threads;
	int64_t checked_at; // when the cost was last compared with max_cost
	unsigned costly_seconds;
};

static void thread_free(struct probed_thread *thread)
{
	locals_clear(&thread->locals);
	free(thread);
}

static void stop(struct expsh_run *run)
{
	struct probe *probe = run->state;
	hash_free(probe->threads, thread_free);
	probe_places_clear(&probe->places);
	array_each(kind, probe->kinds, probe->program->aggregation_count)
		free(*kind);
	free(probe->kinds);
	program_free(probe->program);
	free(probe);
}

// Asks for the hooks in the order of the places, so that an event's hook is its place's index.
static int hook_places(struct expsh_run *run, const struct probe *probe)
{
	const struct probe_places *places = &probe->places;
	if (places->count > EXPSH_MAX_HOOKS)
		return run->agent->fail(run, "it has more than the limit of %d different places",
					EXPSH_MAX_HOOKS);
	bool has_steps = probe_steps_suffice(probe->program);
	if (!has_steps && probe_steps_are_needed(probe->program))
		return run->agent->fail(
			run,
			"a probe that has the program's names or fractions can have texts only as "
			"keys, and in comparisons like name == \"x\"\n  arg0 to arg5 have no such "
			"limit.");
	array_each(place, places->items, places->count) {
		if (run->agent->hook_matching(run, &place->hook) != 0)
			return -1;
		if (has_steps && probe_steps_declare(run, probe->program, place) != 0)
			return -1;
	}
	return 0;
}

static int start(struct expsh_run *run)
{
	struct program *program;
	cleanup_error struct error *err =
		program_parse(run->agent->param(run, "program"), &program);
	if (err)
		return run->agent->fail(run, "%s", err->message);

	struct probe *probe = NEW(struct probe, .program = program, .checked_at = clock_now());
	run->state = probe;
	probe->kinds = xcalloc(program->aggregation_count, sizeof(*probe->kinds));
	for (size_t i = 0; i < program->aggregation_count; i++)
		probe->kinds[i] = aggregation_kind_format(&program->aggregations[i].kind);
	probe_places_gather(program, run->pid, &probe->places);
	if (hook_places(run, probe) != 0) {
		stop(run);
		return -1;
	}
	run->agent->wake_at(run, probe->checked_at + SECOND);
	return 0;
}

static struct probed_thread *find_thread(const struct probe *probe, int32_t number)
{
	struct probed_thread *thread;
	HASH_FIND_INT(probe->threads, &number, thread);
	return thread;
}

// Hits and their cost come with the sums of a hook that has a program, and otherwise one by one.
static int on_hit(struct expsh_run *run, const struct expsh_event *event)
{
	struct probe *probe = run->state;
	struct probed_thread *thread = find_thread(probe, event->thread);
	if (!thread) {
		thread = NEW(struct probed_thread, .number = event->thread);
		HASH_ADD_INT(probe->threads, number, thread);
	}
	struct firing firing = {
		.run = run,
		.event = event,
		.is_return = event->is_return,
		.program = probe->program,
		.kinds = probe->kinds,
		.locals = &thread->locals,
	};
	const struct probe_place *place = &probe->places.items[event->hook];
	int64_t hits = place->step_count ? event->hits : 1;
	firing.hits = event->is_return ? 0 : hits;
	firing.cost = hits ? event->cpu_time : 0;
	thread->cost += firing.cost;
	if (place->step_count)
		firing_take_result(&firing, event->step < 0 ? NULL : place->actions[event->step]);
	else
		firing_run(&firing, event->is_return ? &place->on_return : &place->on_entry);
	return 0;
}

static int on_thread_end(struct expsh_run *run, const struct expsh_event *event)
{
	struct probe *probe = run->state;
	struct probed_thread *thread = find_thread(probe, event->thread);
	if (thread) {
		HASH_DEL(probe->threads, thread);
		thread_free(thread);
	}
	return 0;
}

// Once a second, compares what the hits have cost the busiest thread with max_cost.
static int on_wake(struct expsh_run *run, const struct expsh_event *event)
{
	struct probe *probe = run->state;
	int64_t most = 0;
	hash_each(thread, probe->threads) {
		most = MAX(most, thread->cost);
		thread->cost = 0;
	}
	double percent = MIN(100 * (double)most / (double)(event->time - probe->checked_at), 100);
	probe->checked_at = event->time;

	double limit = run->agent->number(run, "max_cost");
	probe->costly_seconds = percent > limit ? probe->costly_seconds + 1 : 0;
	if (probe->costly_seconds == MOST_COSTLY_SECONDS)
		return run->agent->fail(run,
					"it has switched itself off, as it took about %.0f%% of a "
					"thread's time for %d s, and max_cost is %g",
					percent, MOST_COSTLY_SECONDS, limit);
	run->agent->wake_at(run, event->time + SECOND);
	return 0;
}

EXPSH_COLLECTOR(.name = "probe", .summary = "a program of setProbe", .params = params,
		.fields = fields, .views = views, .kind = EXPSH_AGGREGATIONS, .roles = roles,
		.start = start, .stop = stop, .on_entry = on_hit, .on_return = on_hit,
		.on_sums = on_hit, .on_thread_end = on_thread_end, .on_wake = on_wake);
