/* SPDX-License-Identifier: MIT
 *
 * What an expsh collector is made of. It describes itself as data: parameters, the fields of its
 * records, and views. That description is saved in the experiment, so viewing never runs a
 * collector's code. On each host, it asks the agent for events and turns them into records; the
 * agent chooses the threads, names the code, sums the records over time and sends them.
 *
 * Build one with: cc -shared -fPIC $(pkg-config --cflags expsh) mine.c -o mine.so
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
	EXPSH_TEXT, /* only with EXPSH_KEY */
};

/* How the values of two records combine. */
enum expsh_aggregate {
	EXPSH_SUM,
	EXPSH_MIN,
	EXPSH_MAX,
	EXPSH_KEY,     /* they don't: it names an instance, and -v FIELD gives a row for each */
	EXPSH_BUCKET,  /* a key by powers of two, for a histogram; below 0 is left out of it */
	EXPSH_COUNTER, /* a reading that only grows: its growth is summed, for each thread and key
			*/
	EXPSH_GAUGE,   /* a reading of a level: the mean is shown. Adds a field, "readings". */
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
#define EXPSH_MAX_KEYS 6

/* A named way to look at the records. The first is also known by the collector's own name. */
struct expsh_view {
	const char *name;
	const char *summary;
	const char *modifier; /* what a row stands for unless -v says otherwise, as "threads,KEY".
				 ~KEY only shows a row's most common value. */
	const char *order;    /* the field that orders the rows, and whose shares are shown */
};

union expsh_value {
	int64_t i;
	const char *s; /* copied by emit */
};

/* Something that happened in one thread. It is valid until the callback returns. */
struct expsh_event {
	size_t size;
	int64_t time; /* in nanoseconds, on the host's monotonic clock */
	int32_t pid, tid;
	int32_t thread; /* expsh's number for it; -1 for threads that have ended, -2 for the host */
	uint64_t address; /* of the instruction, or 0 */
	int64_t cpu_time; /* samples: the nanoseconds that it stands for, in whole microseconds.
			     Hooks: about what this hit has cost. */

	/* Functions and system calls. */
	const char *name;
	int64_t args[6];
	int64_t result;	    /* a failed system call's is minus its errno */
	int64_t duration;   /* in nanoseconds */
	const void *memory; /* what copy_memory asked for, as far as it could be read */
	size_t memory_size;

	/* watch_io. An event may stand for several like calls, whose sizes and durations lie within
	 * the same powers of two. Then bytes and duration are their sums, and there are no args. */
	const char *file; /* a path or a peer */
	int64_t count;
	int64_t bytes; /* -1 for a call that moves none */

	/* sample_wall, where name is the system call that it waits in and duration what it stands
	 * for. */
	const char *state; /* "running", "sleeping", "uninterruptible" or "stopped" */
};

/* For every. */
#define EXPSH_EACH_THREAD 0
#define EXPSH_ONCE_A_HOST 1

/* For hook_function. */
#define EXPSH_WITH_RETURN 1
#define EXPSH_WITH_STACK 2

/* For copy_memory: in place of an argument's index, and of a length. */
#define EXPSH_RESULT (-1)
#define EXPSH_STRING 0
#define EXPSH_MAX_MEMORY 4096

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

	/* The rest are for start too. This asks for on_timer, also as collection begins and ends.
	 */
	int (*every)(struct expsh_run *run, double seconds, int scope);
	/* Ask for on_syscall, as each call returns: for file, pipe and socket calls, or for all. */
	int (*watch_io)(struct expsh_run *run);
	int (*watch_syscalls)(struct expsh_run *run);
	/* Asks for on_entry, and perhaps on_return. The name is as for setBreak. */
	int (*hook_function)(struct expsh_run *run, const char *function, int flags);
	/* For the function hooked last: what an argument points to at entry, or the result at
	 * return. */
	int (*copy_memory)(struct expsh_run *run, int argument, size_t length);
	/* Asks for on_sample at this rate for each second that passes, whether a thread runs or
	 * not. */
	int (*sample_wall)(struct expsh_run *run, double hertz);
	/* Asks that samples, system calls and hooks be recorded at their whole call stacks. */
	int (*want_stacks)(struct expsh_run *run);
};

/* One collector at work on one process. A change of parameters ends it and starts another. */
struct expsh_run {
	const struct expsh_agent *agent;
	void *state; /* the collector's own */
	int32_t pid;
};

#define EXPSH_TRACE_RATE 10000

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
	int (*on_timer)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_syscall)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_entry)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_return)(struct expsh_run *run, const struct expsh_event *event);
	int keeps_events; /* also singly, for -v trace: up to EXPSH_TRACE_RATE a second */
	int keeps_stacks; /* always, as after want_stacks */
	/* It runs once on each host, with or without a process there. Its pid is 0, and its only
	 * events are those of every. */
	int for_hosts;
};

#ifdef __cplusplus
#define EXPSH_LINKAGE extern
#else
#define EXPSH_LINKAGE
#endif

/* Collectors that are linked into one program each define this first. */
#ifndef EXPSH_COLLECTOR_SYMBOL
#define EXPSH_COLLECTOR_SYMBOL expsh_collector
#endif

#define EXPSH_COLLECTOR(...)                                                                       \
	EXPSH_LINKAGE __attribute__((visibility("default")))                                       \
	const struct expsh_collector EXPSH_COLLECTOR_SYMBOL = {                                    \
		.size = sizeof(struct expsh_collector), .api = EXPSH_COLLECTOR_API, __VA_ARGS__    \
	}

#ifdef __cplusplus
}
#endif

#endif
