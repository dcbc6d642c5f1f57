// io: file, pipe and socket calls, with their paths, bytes, durations and errors.
#define EXPSH_COLLECTOR_SYMBOL collector_io
#include <expsh/collector.h>
#include <string.h>

// glibc has strerrorname_np from 2.32 on. Only the shell can be built with an older one, and the
// shell never runs a collector, so any stand-in will do.
#if !__GLIBC_PREREQ(2, 32)
#define strerrorname_np strerror
#endif

static const struct expsh_param params[] = {
	{ "stacks", "0", "1 records who makes each call", 0, 1 },
	{ "metadata", "0", "1 also records stat, unlink and their kin, and offsets", 0, 1 },
	{ 0 },
};

static const struct expsh_field fields[] = {
	{ "call", "", EXPSH_TEXT, EXPSH_KEY, "the system call" },
	{ "file", "", EXPSH_TEXT, EXPSH_KEY, "its path or peer" },
	{ "error", "", EXPSH_TEXT, EXPSH_KEY, "how it failed" },
	{ "size", "bytes", EXPSH_INT, EXPSH_BUCKET, "the bytes that one call moved" },
	{ "latency", "ns", EXPSH_INT, EXPSH_BUCKET, "the time that one call took" },
	{ "calls", "count", EXPSH_INT, EXPSH_SUM, "calls that returned" },
	{ "bytes", "bytes", EXPSH_INT, EXPSH_SUM, "bytes moved" },
	{ "seconds", "ns", EXPSH_INT, EXPSH_SUM, "time in calls" },
	{ "failed", "count", EXPSH_INT, EXPSH_SUM, "calls that failed" },
	{ "access", "", EXPSH_TEXT, EXPSH_KEY, "with metadata=1: sequential or random" },
	{ "offset", "bytes", EXPSH_INT, EXPSH_BUCKET, "with metadata=1: where in the file" },
	{ 0 },
};

static const struct expsh_view views[] = {
	{ "vIO", "the calls that took the most time", "call", "seconds" },
	{ "ioSizes", "a histogram of sizes", "size", "calls" },
	{ "ioLatencies", "a histogram of latencies", "latency", "calls" },
	{ 0 },
};

static int start(struct expsh_run *run)
{
	const struct expsh_agent *agent = run->agent;
	if (agent->watch_io(run))
		return -1;
	if (agent->number(run, "metadata") && agent->watch_metadata(run))
		return -1;
	return agent->number(run, "stacks") && agent->want_stacks(run);
}

static int on_syscall(struct expsh_run *run, const struct expsh_event *event)
{
	int failed = event->result < 0;
	const union expsh_value values[] = {
		{ .s = event->name },
		{ .s = event->file },
		{ .s = failed ? strerrorname_np((int)-event->result) : "" },
		{ .i = event->bytes < 0 ? -1 : event->bytes / event->count },
		{ .i = event->duration / event->count },
		{ .i = event->count },
		{ .i = event->bytes < 0 ? 0 : event->bytes },
		{ .i = event->duration },
		{ .i = failed ? event->count : 0 },
		{ .s = event->access },
		{ .i = event->offset },
	};
	return run->agent->emit(run, event, values);
}

EXPSH_COLLECTOR(.name = "io", .summary = "file, pipe and socket calls", .params = params,
		.fields = fields, .views = views, .start = start, .on_syscall = on_syscall,
		.keeps_events = 1);
