// Counts the samples in calls into a library, by the calling function.
#include <expsh/collector.h>
#include <string.h>

static const struct expsh_param params[] = {
	{ .name = "libraries", .default_value = "", .summary = "a pattern for file names" },
	{ .name = "functions", .default_value = "", .summary = "a pattern for functions" },
	{ .name = "clock", .default_value = "cpu", .summary = "cpu or wall" },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ .name = "samples", .unit = "count", .type = EXPSH_INT, .aggregate = EXPSH_SUM },
	{ .name = "caller", .unit = "", .type = EXPSH_TEXT, .aggregate = EXPSH_KEY },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ .name = "vInside",
	  .summary = "calls",
	  .modifier = "functions,caller",
	  .order = "samples" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	const struct expsh_agent *agent = run->agent;
	if (agent->only_calls_into(run, "the library", agent->param(run, "libraries"),
				   agent->param(run, "functions")))
		return -1;
	if (!strcmp(agent->param(run, "clock"), "wall"))
		return agent->sample_wall(run, 200);
	return agent->sample(run, 200);
}

static int on_sample(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = { { .i = 1 }, { .s = event->caller_name } };
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "inside", .summary = "calls into a library", .params = params,
		.fields = fields, .views = views, .start = start, .on_sample = on_sample,
		.keeps_stacks = 1);
