// trace: the events of a program's own trace points.
#define EXPSH_COLLECTOR_SYMBOL collector_trace
#include <expsh/collector.h>
#include <strings.h>

#include "base/strings.h"

// The class under which the scheduler's switches are recorded.
#define SCHEDULER_CLASS "SCHED"

static const struct expsh_param params[] = {
	{ "classes", "*",
	  "names, or * for all of the program's; SCHED adds the scheduler's switches", 0, 0 },
	{ "buffer", "100000", "events", 1, EXPSH_MAX_CAPACITY },
	{ "mode", "streaming", "streaming; fixed, which stops when it is full; or circular", 0, 0 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "class", "", EXPSH_TEXT, EXPSH_KEY, "the point's class" },
	{ "id", "", EXPSH_INT, EXPSH_KEY, "its id" },
	{ "pcpu", "", EXPSH_INT, EXPSH_KEY, "the CPU" },
	{ "events", "count", EXPSH_INT, EXPSH_SUM, "events" },
	{ "data", "", EXPSH_INT, EXPSH_SUM, "their data" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "class", EXPSH_ROLE_CLASS },	 { "id", EXPSH_ROLE_ID },     { "pcpu", EXPSH_ROLE_CPU },
	{ "events", EXPSH_ROLE_WEIGHT }, { "data", EXPSH_ROLE_DATA }, { 0 },
};

static const struct expsh_view views[] = {
	{ "vEvents", "events by class and id", "class,id", "events" },
	{ 0 },
};

static bool parse_mode(const char *name, int *ret)
{
	if (!strcasecmp(name, "streaming"))
		*ret = EXPSH_STREAMING;
	else if (!strcasecmp(name, "fixed"))
		*ret = EXPSH_FIXED;
	else if (!strcasecmp(name, "circular"))
		*ret = EXPSH_CIRCULAR;
	else
		return false;
	return true;
}

// The names are separated by commas or spaces.
static void parse_classes(const char *list, struct strings *ret)
{
	cleanup_free char *copy = xstrdup(list);
	char *rest = copy;
	while (rest) {
		const char *name = strsep(&rest, ", ");
		if (*name)
			strings_add_once(ret, name);
	}
}

static int start(struct expsh_run *run)
{
	const struct expsh_agent *agent = run->agent;
	cleanup_strings struct strings classes = { 0 };
	parse_classes(agent->param(run, "classes"), &classes);
	struct expsh_trace_points wanted = {
		.size = sizeof(wanted),
		.classes = (const char *const *)classes.items,
		.class_count = classes.count,
		.capacity = (size_t)agent->number(run, "buffer"),
		.with_scheduler = strings_contain(&classes, SCHEDULER_CLASS),
	};
	const char *mode = agent->param(run, "mode");
	if (!parse_mode(mode, &wanted.mode))
		return agent->fail(run, "mode is streaming, fixed or circular, not '%s'", mode);
	return agent->watch_trace_points(run, &wanted);
}

static int record(struct expsh_run *run, const struct expsh_event *event, const char *class,
		  int64_t id, int64_t data)
{
	const union expsh_value values[] = {
		{ .s = class }, { .i = id }, { .i = event->cpu }, { .i = 1 }, { .i = data },
	};
	return run->agent->emit(run, event, values);
}

static int on_trace_point(struct expsh_run *run, const struct expsh_event *event)
{
	return record(run, event, event->name, event->id, event->data);
}

// The id is 1 for a switch onto a CPU, and 0 for one off it. The data is 1 if the thread could have
// run on.
static int on_schedule(struct expsh_run *run, const struct expsh_event *event)
{
	if (!strcmp(event->state, "running"))
		return record(run, event, SCHEDULER_CLASS, 1, 0);
	if (!strcmp(event->state, "preempted"))
		return record(run, event, SCHEDULER_CLASS, 0, 1);
	return record(run, event, SCHEDULER_CLASS, 0, 0);
}

EXPSH_COLLECTOR(.name = "trace", .summary = "the program's own trace points", .params = params,
		.fields = fields, .views = views, .kind = EXPSH_EVENTS, .roles = roles,
		.start = start, .on_trace_point = on_trace_point, .on_schedule = on_schedule);
