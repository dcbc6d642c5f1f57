// wallclock: where threads are as time passes, whether they run or wait.
#define EXPSH_COLLECTOR_SYMBOL collector_wallclock
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "sampling_rate", "10", "samples of each thread a second", 0.001, 1000 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "samples", "count", EXPSH_INT, EXPSH_SUM, "samples taken" },
	{ "seconds", "us", EXPSH_INT, EXPSH_SUM, "threads' time" },
	{ "state", "", EXPSH_TEXT, EXPSH_KEY, "running, sleeping, uninterruptible or stopped" },
	{ "call", "", EXPSH_TEXT, EXPSH_KEY, "the system call that it is in" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vWall", "where threads are, in what state and system call", "functions,~state,~call",
	  "seconds" },
	{ "vWaits", "time by state and system call", "state,call", "seconds" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->sample_wall(run, run->agent->number(run, "sampling_rate"));
}

static int on_sample(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = { { .i = 1 },
					     { .i = event->duration / 1000 },
					     { .s = event->state },
					     { .s = event->name } };
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "wallclock", .summary = "where threads run and wait, with call stacks",
		.params = params, .fields = fields, .views = views, .start = start,
		.on_sample = on_sample, .keeps_stacks = 1);
