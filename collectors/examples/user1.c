// The first example, a collector on a timer: how each thread fares with the scheduler.
//
//   cc -shared -fPIC $(pkg-config --cflags expsh) user1.c -o user1.so
#include <expsh/collector.h>
#include <stdio.h>
#include <stdlib.h>

// 1. What the user may set: expAttach user1 interval=1
static const struct expsh_param params[] = {
	{ "interval", "0.2", "seconds between readings", 0.01, 3600 },
	{ 0 },
};

// 2. What a record holds. The kernel's figures only grow, so these are counters: expsh keeps the
// growth since the thread's last record.
static const struct expsh_field fields[] = {
	{ "running", "ns", EXPSH_INT, EXPSH_COUNTER, "time on a CPU" },
	{ "waiting", "ns", EXPSH_INT, EXPSH_COUNTER, "time waiting for one" },
	{ "switches", "count", EXPSH_INT, EXPSH_COUNTER, "switches onto a CPU" },
	{ 0 },
};

// 3. Ways to look at the records. With -v, the user can choose any other grouping.
static const struct expsh_view views[] = {
	{ "user1View", "time on a CPU and waiting for one, by thread", "threads", "running" },
	{ "user1Time", "the same over time", "time", "running" },
	{ 0 },
};

// 4. Which events it wants.
static int start(struct expsh_run *run)
{
	return run->agent->every(run, run->agent->number(run, "interval"), EXPSH_EACH_THREAD);
}

// 5. What it makes of each. This runs on the thread's host, but never in the application.
static int on_timer(struct expsh_run *run, const struct expsh_event *event)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", event->pid, event->tid);
	FILE *file = fopen(path, "r");
	if (!file)
		return 0; // the thread has ended
	char line[96];
	char *next = fgets(line, sizeof(line), file);
	fclose(file);
	if (!next)
		return 0;
	union expsh_value values[3];
	for (int i = 0; i < 3; i++)
		values[i].i = strtoll(next, &next, 10);
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "user1", .summary = "threads' time on a CPU, waits for one, and switches",
		.params = params, .fields = fields, .views = views, .start = start,
		.on_timer = on_timer);
