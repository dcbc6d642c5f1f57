// A plugin that uses the agent's general services, in the way that its parameter says.
#include <expsh/collector.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct expsh_param params[] = { { "does", "", "what it does", 0, 0 }, { 0 } };
static const struct expsh_field fields[] = {
	{ "callback", "", EXPSH_TEXT, EXPSH_KEY, "" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "" },
	{ 0 },
};

static int wakes;

static int does(struct expsh_run *run, const char *what)
{
	return !strcmp(run->agent->param(run, "does"), what);
}

// With LINES, the plugin's only data are its readings and lines.
#ifdef LINES
#define DATA .kind = EXPSH_LINES, .for_hosts = 1
#define COUNTS_CALLS 0
#else
#define DATA .kind = EXPSH_RECORDS
#define COUNTS_CALLS 1
#endif

static int count_call(struct expsh_run *run, const struct expsh_event *event, const char *callback)
{
	if (!COUNTS_CALLS)
		return 0;
	const union expsh_value values[] = { { .s = callback }, { .i = 1 } };
	return run->agent->emit(run, event, values);
}

static int start(struct expsh_run *run)
{
	if (does(run, "refuse"))
		return run->agent->fail(run, "it needs %d things", 2);
	run->agent->warn(run, "%s has started", run->name);
	run->agent->wake_at(run, 0);
	return run->agent->name_mechanism(run, "guesswork");
}

static void report_too_much(struct expsh_run *run)
{
	for (int i = 0; i < 150; i++) {
		char reason[32];
		snprintf(reason, sizeof(reason), "things of sort %d went", i);
		run->agent->note_loss(run, reason, 1);
	}
}

static void emit_bad_data(struct expsh_run *run, int64_t now)
{
	const struct expsh_agent *agent = run->agent;
	int metric = agent->add_metric(run, &(struct expsh_metric){ .name = "depth" });
	agent->emit_reading(run, metric, now, 0, 7);
	agent->emit_reading(run, metric, now, 0, 8);
	agent->emit_reading(run, metric, now, 0, NAN);
	agent->emit_reading(run, metric, now - 1, 0, 1);
	agent->emit_reading(run, metric, now, -1, 2);
	agent->emit_reading(run, metric, EXPSH_NEVER, 0, 3);
	agent->emit_line(run, -1, "from before the boot");
	if (agent->emit_reading(run, metric + 1, now, 0, 4) == -1)
		agent->emit_line(run, now, "no such metric");
}

static int on_wake(struct expsh_run *run, const struct expsh_event *event)
{
	count_call(run, event, "wake");
	wakes++;
	if (wakes < 3) {
		run->agent->wake_at(run, event->time + 10000000);
		return 0;
	}
	run->agent->note_loss(run, "crumbs fell", 5);
	if (does(run, "give_up"))
		return run->agent->fail(run, "it is tired");
	if (does(run, "complain"))
		report_too_much(run);
	if (does(run, "err"))
		emit_bad_data(run, event->time);
	return 0;
}

static int on_flush(struct expsh_run *run, const struct expsh_event *event)
{
	return count_call(run, event, "flush");
}

static int on_thread_end(struct expsh_run *run, const struct expsh_event *event)
{
	return count_call(run, event, "thread_end");
}

static void stop(struct expsh_run *run)
{
	count_call(run, NULL, "stop");
}

EXPSH_COLLECTOR(.name = "reporter", .summary = "uses the general services", DATA, .params = params,
		.fields = fields, .start = start, .stop = stop, .on_wake = on_wake,
		.on_flush = on_flush, .on_thread_end = on_thread_end);
