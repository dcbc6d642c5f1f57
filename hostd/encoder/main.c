// expsh-events: turns the name of a perf event into its numbers for this host's processor.
//
// It is apart from the agent as libpfm4's tables would almost double that. It prints the event's
// type, its three configurations, and whether user and kernel mode are left out. For an event that
// cannot be counted here, it prints the cause and the events that can, and exits with 1.
#include <errno.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

// What "perf list" has on any processor.
static const char *const common_events[] = { "cycles",
					     "instructions",
					     "cache-references",
					     "cache-misses",
					     "branches",
					     "branch-misses",
					     "stalled-cycles-frontend",
					     "stalled-cycles-backend",
					     "ref-cycles",
					     "L1-dcache-loads",
					     "L1-dcache-load-misses",
					     "L1-icache-load-misses",
					     "LLC-loads",
					     "LLC-load-misses",
					     "dTLB-load-misses",
					     "iTLB-load-misses",
					     "cpu-clock",
					     "task-clock",
					     "page-faults",
					     "minor-faults",
					     "major-faults",
					     "context-switches",
					     "cpu-migrations",
					     NULL };

static bool happens_only_in_kernel(const struct perf_event_attr *event)
{
	if (event->type == PERF_TYPE_TRACEPOINT)
		return true;
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		event->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

// Returns NULL, or why the event cannot be counted.
static const char *encode(const char *name, struct perf_event_attr *ret)
{
	*ret = (struct perf_event_attr){ .size = sizeof(*ret) };
	pfm_perf_encode_arg_t request = { .attr = ret, .size = sizeof(request) };
	if (pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request) !=
	    PFM_SUCCESS)
		return "there is no such event";
	if (happens_only_in_kernel(ret))
		ret->exclude_kernel = false;
	struct perf_event_attr trial = *ret;
	trial.exclude_guest = false;
	trial.exclude_hv = true;
	int fd = perf_event_open(&trial, 0, -1, -1, 0);
	if (fd >= 0) {
		close(fd);
		return NULL;
	}
	if (errno != EACCES && errno != EPERM)
		return "the processor has no counter for it, as in most virtual machines";
	return "it happens in the kernel, which takes root or kernel.perf_event_paranoid 1";
}

static void list_events(void)
{
	printf("\n  There are:");
	const char *separator = " ";
	for (const char *const *name = common_events; *name; name++) {
		struct perf_event_attr event;
		if (encode(*name, &event))
			continue;
		printf("%s%s", separator, *name);
		separator = ", ";
	}
	struct perf_event_attr cycles;
	if (!encode("cycles", &cycles))
		printf(", and the processor's own, which perf list names");
	printf(".");
}

int main(int argc, char **argv)
{
	if (argc != 2 || pfm_initialize() != PFM_SUCCESS) {
		printf("libpfm4 does not start");
		return 1;
	}
	struct perf_event_attr event;
	const char *cause = encode(argv[1], &event);
	if (cause) {
		printf("%s", cause);
		list_events();
		return 1;
	}
	printf("%u %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d\n", event.type, (uint64_t)event.config,
	       (uint64_t)event.config1, (uint64_t)event.config2, (int)event.exclude_user,
	       (int)event.exclude_kernel);
	return 0;
}
