// pcsamp and usertime: where threads spend CPU time, without call stacks and with them.
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "sampling_rate", "100", "samples for each second of a thread's CPU time", 0.1, 10000 },
	{ "python", "0", "1 records call stacks, so that views can group by Python function", 0,
	  1 },
	{ 0 },
};

// Microseconds take half the room of nanoseconds in an experiment's rows.
static const struct expsh_field fields[] = {
	{ "samples", "count", EXPSH_INT, EXPSH_SUM, "samples taken" },
	{ "seconds", "us", EXPSH_INT, EXPSH_SUM, "CPU time" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vTopN", "the code that used the most CPU time", "functions", "seconds" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->sample(run, run->agent->number(run, "sampling_rate"));
}

static int start_pcsamp(struct expsh_run *run)
{
	if (run->agent->number(run, "python") && run->agent->want_stacks(run) != 0)
		return -1;
	return start(run);
}

static int record(struct expsh_run *run, const struct expsh_event *event, int64_t samples)
{
	const union expsh_value values[] = { { .i = samples }, { .i = event->cpu_time / 1000 } };
	return run->agent->emit(run, event, values);
}

static int on_sample(struct expsh_run *run, const struct expsh_event *event)
{
	return record(run, event, 1);
}

static int on_unsampled(struct expsh_run *run, const struct expsh_event *event)
{
	return record(run, event, 0);
}

#undef EXPSH_COLLECTOR_SYMBOL
#define EXPSH_COLLECTOR_SYMBOL collector_pcsamp
EXPSH_COLLECTOR(.name = "pcsamp", .summary = "where threads spend CPU time", .params = params,
		.fields = fields, .views = views, .start = start_pcsamp, .on_sample = on_sample,
		.on_unsampled = on_unsampled);

static const struct expsh_param stack_params[] = {
	{ "sampling_rate", "35", "samples for each second of a thread's CPU time", 0.1, 10000 },
	{ 0 },
};

static const struct expsh_view stack_views[] = {
	{ "vInclusive", "CPU time in each function, and in all that it calls", "functions",
	  "seconds" },
	{ 0 },
};

#undef EXPSH_COLLECTOR_SYMBOL
#define EXPSH_COLLECTOR_SYMBOL collector_usertime
EXPSH_COLLECTOR(.name = "usertime", .summary = "where threads spend CPU time, with call stacks",
		.params = stack_params, .fields = fields, .views = stack_views, .start = start,
		.on_sample = on_sample, .on_unsampled = on_unsampled, .keeps_stacks = 1);
