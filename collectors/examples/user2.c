// The second example, a collector on a function: its calls, their first argument and duration.
//
//   cc -shared -fPIC $(pkg-config --cflags expsh) user2.c -o user2.so
#include <expsh/collector.h>

static const struct expsh_param params[] = {
	{ "function", "newAlgorithm", "the function, written as for setBreak", 0, 0 },
	{ 0 },
};

// A bucket gives a histogram: -v argument. With EXPSH_KEY there would be a row for each value,
// which suits an argument that has few.
static const struct expsh_field fields[] = {
	{ "argument", "", EXPSH_INT, EXPSH_BUCKET, "the first argument" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "calls that returned" },
	{ "seconds", "ns", EXPSH_INT, EXPSH_SUM, "time in calls" },
	{ "longest", "ns", EXPSH_INT, EXPSH_MAX, "the longest call" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "user2View", "calls and their durations, by thread", "threads", "seconds" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->hook_function(run, run->agent->param(run, "function"),
					 EXPSH_WITH_RETURN);
}

// A return comes with the arguments of its entry.
static int on_return(struct expsh_run *run, const struct expsh_event *event)
{
	const union expsh_value values[] = {
		{ .i = event->args[0] },  // argument
		{ .i = 1 },		  // calls
		{ .i = event->duration }, // seconds
		{ .i = event->duration }, // longest
	};
	return run->agent->emit(run, event, values);
}

// With keeps_events, -v trace shows each call with its exact argument.
EXPSH_COLLECTOR(.name = "user2", .summary = "calls of one function, with argument and duration",
		.params = params, .fields = fields, .views = views, .start = start,
		.on_return = on_return, .keeps_events = 1);
