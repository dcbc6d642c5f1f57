// metrics, status and log: what goes on beside the application. The agent reads them itself, in
// hostd/host/. Their numbers are kept as readings; the one field only counts.
#include <expsh/collector.h>

#include "collectors/metric_names.h"

#define FOR_HOSTS(type, data, first, text, counted, view, ...)                                     \
	const struct expsh_collector collector_##type = {                                          \
		.size = sizeof(struct expsh_collector),                                            \
		.api = EXPSH_COLLECTOR_API,                                                        \
		.name = #type,                                                                     \
		.summary = text,                                                                   \
		.params = (const struct expsh_param[]){ __VA_ARGS__, { 0 } },                      \
		.fields =                                                                          \
			(const struct expsh_field[]){                                              \
				{ counted, "count", EXPSH_INT, EXPSH_SUM, counted }, { 0 } },      \
		.views = (const struct expsh_view[]){ { view, text, "hosts", counted }, { 0 } },   \
		.for_hosts = 1,                                                                    \
		.kind = data,                                                                      \
		.headlines = first,                                                                \
	}

FOR_HOSTS(metrics, EXPSH_READINGS, METRIC_HEADLINES, "the host's CPUs, memory, disks and network",
	  "readings", "vMetrics",
	  { "names", "kernel.all,mem,disk,network,proc",
	    "prefixes or globs; list -v metrics metrics has all", 0, 0 },
	  { "interval", "1s", "between readings", 0, 0 });

FOR_HOSTS(status, EXPSH_READINGS, NULL, "the numbers in a command's output", "readings", "vStatus",
	  { "command", "", "for sh; it prints JSON, or lines of key: value", 0, 0 },
	  { "names", "*", "prefixes or globs of the numbers to keep", 0, 0 },
	  { "counters", "", "those of them that only grow, and are shown as rates", 0, 0 },
	  { "interval", "1s", "between runs", 0, 0 },
	  { "timeout", "10s", "after which a run is ended", 0, 0 });

FOR_HOSTS(log, EXPSH_LINES, NULL, "the lines of a log, and numbers in them", "lines", "vLog",
	  { "file", "", "its path on the host", 0, 0 },
	  { "match", "", "a regular expression; a group that holds a number makes a metric", 0,
	    0 });
