// A plugin on the host's timer, with two instances: a counter that grows by 10 or 20 a reading, and
// a gauge that stands at 7 or 14.
#include <expsh/collector.h>

#ifndef LEVEL
#define LEVEL EXPSH_GAUGE
#endif

static const struct expsh_field fields[] = {
	{ "sensor", "", EXPSH_TEXT, EXPSH_KEY, "its name" },
	{ "pulses", "count", EXPSH_INT, EXPSH_COUNTER, "pulses" },
	{ "level", "", EXPSH_INT, LEVEL, "its level" },
	{ 0 },
};
static const struct expsh_view views[] = { { "bySensor", "each sensor", "sensor", "pulses" },
					   { 0 } };

static int start(struct expsh_run *run)
{
	return run->agent->every(run, 0.02, EXPSH_ONCE_A_HOST);
}

static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
	static int64_t readings = 1000;
	readings++;
	return run->agent->emit(
		       run, event,
		       (union expsh_value[]){ { .s = "a'; --\033" }, { 10 * readings }, { 7 } }) ||
	       run->agent->emit(run, event,
				(union expsh_value[]){ { .s = "b" }, { 20 * readings }, { 14 } });
}

EXPSH_COLLECTOR(.name = "sensors", .summary = "two sensors", .fields = fields, .views = views,
		.start = start, .on_timer = on_timer);
