// The functions with which a collector's start function asks for samples, timers and system calls.
#include "base/clock.h"
#include "hostd/collect/driver_private.h"

// Sampling periods are a little off the round figure, so that samples cannot keep step with a
// cycle in the program.
#define PERIOD_FACTOR 0.9931

// False for NaN too.
static bool is_within(double value, double least, double most)
{
	return value >= least && value <= most;
}

static int sample(struct expsh_run *run, double hertz)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !is_within(hertz, 1e-3, 1e5))
		return -1;
	int64_t microseconds = (int64_t)(PERIOD_FACTOR * 1e6 / hertz);
	wants->period = microseconds * MICROSECOND;
	return 0;
}

static int every(struct expsh_run *run, double seconds, int scope)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !is_within(seconds, 1e-3, 1e6))
		return -1;
	wants->interval = (int64_t)(seconds * SECOND);
	wants->once_a_host = scope == EXPSH_ONCE_A_HOST;
	return 0;
}

static int sample_wall(struct expsh_run *run, double hertz)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !is_within(hertz, 1e-3, 1e3))
		return -1;
	wants->wall_period = (int64_t)(SECOND / hertz);
	return 0;
}

static int count_event(struct expsh_run *run, const char *name, double hertz, int64_t period)
{
	struct driver *driver = driver_of(run);
	Wire__Wants *wants = driver->wants;
	if (!wants || !driver->collector->counts_events ||
	    wants->n_counters == EXPSH_MAX_COUNTERS || !name || !is_within(hertz, 1, 1e5) ||
	    period < 0)
		return -1;
	array_push(wants->counters, wants->n_counters,
		   NEW_BODY(Counter, counter, .name = xstrdup(name), .hertz = hertz,
			    .period = period));
	return 0;
}

static int want_stacks(struct expsh_run *run)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants)
		return -1;
	wants->stacks = true;
	return 0;
}

static int only_calls_into(struct expsh_run *run, const char *title, const char *libraries,
			   const char *functions)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || wants->filter || !title || !libraries || !functions)
		return -1;
	wants->stacks = true;
	wants->filter = NEW_BODY(StackFilter, stack_filter, .title = xstrdup(title),
				 .libraries = xstrdup(libraries), .functions = xstrdup(functions));
	return 0;
}

static int watch_io(struct expsh_run *run)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants)
		return -1;
	wants->io = true;
	return 0;
}

static int watch_metadata(struct expsh_run *run)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !wants->io)
		return -1;
	wants->metadata = true;
	return 0;
}

static int watch_syscalls(struct expsh_run *run)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants)
		return -1;
	wants->syscalls = true;
	return 0;
}

static int watch_crashes(struct expsh_run *run)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants)
		return -1;
	wants->crashes = true;
	return 0;
}

static int name_mechanism(struct expsh_run *run, const char *mechanism)
{
	Wire__Wants *wants = driver_of(run)->wants;
	if (!wants || !mechanism)
		return -1;
	string_set(&wants->mechanism, mechanism);
	return 0;
}

void driver_offer_events(struct expsh_agent *agent)
{
	agent->sample = sample;
	agent->count_event = count_event;
	agent->every = every;
	agent->sample_wall = sample_wall;
	agent->want_stacks = want_stacks;
	agent->only_calls_into = only_calls_into;
	agent->watch_io = watch_io;
	agent->watch_metadata = watch_metadata;
	agent->watch_syscalls = watch_syscalls;
	agent->watch_crashes = watch_crashes;
	agent->name_mechanism = name_mechanism;
}
