/* SPDX-License-Identifier: MIT
 *
 * What an expsh collector is made of. It describes itself as data: parameters, the fields of its
 * records, and views. That description is saved in the experiment, so viewing never runs a
 * collector's code. On each host, it asks the agent for events and turns them into records; the
 * agent chooses the threads, names the code, sums the records over time and sends them.
 *
 * Every struct here only grows at its end, and says how large it was when it was compiled.
 */
#ifndef EXPSH_COLLECTOR_H
#define EXPSH_COLLECTOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EXPSH_COLLECTOR_API 1

/* A setting, given as name=value. If maximum is above minimum, it is a number in that range. */
struct expsh_param {
	const char *name;
	const char *default_value;
	const char *summary;
	double minimum, maximum;
};

enum expsh_type {
	EXPSH_INT,
};

/* How the values of two records combine. */
enum expsh_aggregate {
	EXPSH_SUM,
	EXPSH_MIN,
	EXPSH_MAX,
};

/* One value of a record. A field in "ns", "us" or "ms" is shown in seconds. */
struct expsh_field {
	const char *name;
	const char *unit;
	enum expsh_type type;
	enum expsh_aggregate aggregate;
	const char *summary;
};

#define EXPSH_MAX_FIELDS 16

/* A named way to look at the records. The first is also known by the collector's own name. */
struct expsh_view {
	const char *name;
	const char *summary;
	const char *modifier; /* what a row stands for unless -v says otherwise: "functions" */
	const char *order;    /* the field that orders the rows, and whose shares are shown */
};

union expsh_value {
	int64_t i;
};

/* Something that happened in one thread. It is valid until the callback returns. */
struct expsh_event {
	size_t size;
	int64_t time; /* in nanoseconds, on the host's monotonic clock */
	int32_t pid, tid;
	int32_t thread;	  /* expsh's number for it; -1 for threads that have ended */
	uint64_t address; /* of the instruction, or 0 */
	int64_t cpu_time; /* the nanoseconds that the event stands for: whole microseconds */
};

struct expsh_run;

/* What the agent does for a collector. A function that returns int gives 0 or -1. */
struct expsh_agent {
	size_t size;
	const char *(*param)(struct expsh_run *run, const char *name);
	double (*number)(struct expsh_run *run, const char *name);
	/* From start: asks for on_sample at this rate for each second of a thread's CPU time. */
	int (*sample)(struct expsh_run *run, double hertz);
	/* Records one value for each field, at the event's time, thread and place in the code. */
	int (*emit)(struct expsh_run *run, const struct expsh_event *event,
		    const union expsh_value *values);
};

/* One collector at work on one process. A change of parameters ends it and starts another. */
struct expsh_run {
	const struct expsh_agent *agent;
	void *state; /* the collector's own */
	int32_t pid;
};

/* Lists end with an entry of zeros. Any callback may be NULL, and returns 0 or -1. */
struct expsh_collector {
	size_t size;
	int api;
	const char *name;
	const char *summary;
	const struct expsh_param *params;
	const struct expsh_field *fields;
	const struct expsh_view *views;

	int (*start)(struct expsh_run *run);
	void (*stop)(struct expsh_run *run);
	int (*on_sample)(struct expsh_run *run, const struct expsh_event *event);
	/* The difference between a thread's CPU time, as the kernel accounts it, and what its
	 * samples stood for. It can be negative over a short span; the sum is exact. */
	int (*on_unsampled)(struct expsh_run *run, const struct expsh_event *event);
};

/* Collectors that are linked into one program each define this first. */
#ifndef EXPSH_COLLECTOR_SYMBOL
#define EXPSH_COLLECTOR_SYMBOL expsh_collector
#endif

#define EXPSH_COLLECTOR(...)                                                                       \
	__attribute__((visibility("default")))                                                     \
	const struct expsh_collector EXPSH_COLLECTOR_SYMBOL = {                                    \
		.size = sizeof(struct expsh_collector), .api = EXPSH_COLLECTOR_API, __VA_ARGS__    \
	}

#ifdef __cplusplus
}
#endif

#endif
