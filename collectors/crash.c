// crash: all stacks of a process that a signal is about to end, with their arguments.
#define EXPSH_COLLECTOR_SYMBOL collector_crash
#include <expsh/collector.h>

#include <inttypes.h>
#include <stdio.h>

static const struct expsh_field fields[] = {
	{ "threads", "count", EXPSH_INT, EXPSH_SUM,
	  "threads of processes that a signal has ended" },
	{ "signal", "", EXPSH_TEXT, EXPSH_KEY, "the signal, in the thread that got it" },
	{ "address", "", EXPSH_TEXT, EXPSH_KEY, "the address of the fault" },
	{ "depth", "", EXPSH_INT, EXPSH_KEY, "which frame has the arguments, from the innermost" },
	{ "arguments", "", EXPSH_TEXT, EXPSH_KEY, "that frame's arguments, as JSON" },
	{ "moment", "", EXPSH_INT, EXPSH_MIN, "nanoseconds since the experiment began" },
	{ 0 },
};

static const struct expsh_field_role roles[] = {
	{ "signal", EXPSH_ROLE_SIGNAL }, { "address", EXPSH_ROLE_FAULT_ADDRESS },
	{ "depth", EXPSH_ROLE_DEPTH },	 { "arguments", EXPSH_ROLE_VARIABLES },
	{ "moment", EXPSH_ROLE_MOMENT }, { 0 },
};

static const struct expsh_view views[] = {
	{ "vCrashes", "the threads that got the signals", "functions", "threads" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	return run->agent->watch_crashes(run);
}

// A text has a limited length, so each frame with arguments gets a record of its own. The thread
// counts in that of its innermost frame, which is always there.
static int on_crash(struct expsh_run *run, const struct expsh_event *event)
{
	char address[24] = "";
	if (event->has_address)
		snprintf(address, sizeof(address), "0x%" PRIx64, event->data);
	for (size_t depth = 0; depth == 0 || depth < event->frame_count; depth++) {
		const char *arguments = event->frame_count ? event->variables[depth] : "";
		const union expsh_value values[] = {
			{ .i = depth == 0 }, { .s = event->name },
			{ .s = address },    { .i = (int64_t)depth },
			{ .s = arguments },  { .i = event->time - run->origin },
		};
		if ((depth == 0 || *arguments) && run->agent->emit(run, event, values) != 0)
			return -1;
	}
	return 0;
}

EXPSH_COLLECTOR(.name = "crash", .summary = "all stacks of a process that a signal ends",
		.fields = fields, .roles = roles, .views = views, .kind = EXPSH_CRASHES,
		.start = start, .on_crash = on_crash, .keeps_stacks = 1);
