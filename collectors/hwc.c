// hwc: samples on perf events, such as cache misses or page faults, with their totals and ratios.
#define EXPSH_COLLECTOR_SYMBOL collector_hwc
#include <expsh/collector.h>

#include "base/strings.h"

static const struct expsh_param params[] = {
	{ "event", "cycles", "the events, with commas between them; views show the first", 0, 0 },
	{ "per", "", "an event by which each of those is divided", 0, 0 },
	{ "sampling_rate", "1000", "samples of each event for each second of CPU time", 1, 10000 },
	{ "period", "0", "events for each sample, in place of the rate; 0 for none", 0, 1e12 },
	{ "stacks", "0", "1 records call stacks", 0, 1 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "event", "", EXPSH_TEXT, EXPSH_KEY, "what is counted" },
	{ "samples", "count", EXPSH_INT, EXPSH_SUM, "samples taken" },
	{ "events", "count", EXPSH_INT, EXPSH_SUM, "how often it happened" },
	{ "base", "count", EXPSH_INT, EXPSH_SUM, "how often the event that it is divided by did" },
	{ 0 },
};

static const struct expsh_field_role roles[] = { { "event", EXPSH_ROLE_QUANTITY }, { 0 } };

static const struct expsh_view views[] = {
	{ "vEvents", "the code that had the most of an event",
	  "functions;events,samples,ratio=events/base", "events" },
	{ "hwcTotals", "each event's total", "event;events,samples,ratio=events/base", "events" },
	{ 0 },
};

// Where both are counted, the first of a pair is divided by the second.
static const char *const usual_ratios[][2] = {
	{ "instructions", "cycles" },		{ "stalled-cycles-frontend", "cycles" },
	{ "stalled-cycles-backend", "cycles" }, { "cache-misses", "cache-references" },
	{ "branch-misses", "branches" },	{ "L1-dcache-load-misses", "L1-dcache-loads" },
	{ "LLC-load-misses", "LLC-loads" },	{ "dTLB-load-misses", "dTLB-loads" },
	{ "major-faults", "page-faults" },
};

// Returns the event that this one is divided by, or NULL.
static const char *find_base(struct expsh_run *run, const char *event)
{
	const char *per = run->agent->param(run, "per");
	if (*per)
		return strcmp(per, event) != 0 ? per : NULL;
	for (size_t i = 0; i < LENGTH(usual_ratios); i++)
		if (!strcmp(usual_ratios[i][0], event) &&
		    strings_contain(run->state, usual_ratios[i][1]))
			return usual_ratios[i][1];
	return NULL;
}

static void stop(struct expsh_run *run)
{
	strings_clear(run->state);
	free(run->state);
}

static int count_events(struct expsh_run *run, const struct strings *events)
{
	const struct expsh_agent *agent = run->agent;
	if (events->count > EXPSH_MAX_COUNTERS)
		return agent->fail(run, "it has more than the limit of %d events",
				   EXPSH_MAX_COUNTERS);
	array_each(event, events->items, events->count) {
		if (agent->count_event(run, *event, agent->number(run, "sampling_rate"),
				       (int64_t)agent->number(run, "period")))
			return -1;
		const char *base = find_base(run, *event);
		if (!base)
			continue;
		cleanup_free char *text = xasprintf("the ratio of %s is to %s", *event, base);
		agent->note_loss(run, text, 0);
	}
	return agent->number(run, "stacks") ? agent->want_stacks(run) : 0;
}

static int start(struct expsh_run *run)
{
	struct strings *events = NEW(struct strings, 0);
	run->state = events;
	cleanup_free char *list = xstrdup(run->agent->param(run, "event"));
	for (char *rest = list; rest;)
		strings_add_once(events, strsep(&rest, ","));
	if (*run->agent->param(run, "per"))
		strings_add_once(events, run->agent->param(run, "per"));
	int result = count_events(run, events);
	if (result != 0)
		stop(run);
	return result;
}

static int on_count(struct expsh_run *run, const struct expsh_event *event)
{
	const struct strings *events = run->state;
	array_each(other, events->items, events->count) {
		const char *base = find_base(run, *other);
		const union expsh_value values[] = {
			{ .s = *other }, { .i = 0 }, { .i = 0 }, { .i = event->count }
		};
		if (base && !strcmp(base, event->name))
			run->agent->emit(run, event, values);
	}
	const union expsh_value values[] = {
		{ .s = event->name }, { .i = event->samples }, { .i = event->count }, { .i = 0 }
	};
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "hwc", .summary = "samples on hardware counters and other perf events",
		.params = params, .fields = fields, .roles = roles, .views = views, .start = start,
		.stop = stop, .on_count = on_count, .counts_events = 1);
