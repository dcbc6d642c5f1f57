/* SPDX-License-Identifier: MIT
 *
 * The interface for expsh's collectors, built-in ones and plugins alike. docs/plugins.md is the
 * guide to it. Build a plugin with: cc -shared -fPIC $(pkg-config --cflags expsh) mine.c -o mine.so
 *
 * A collector describes itself as data, in a struct expsh_collector: its parameters, the fields of
 * its records, and its views. That description is saved in the experiment, so viewing never runs a
 * collector's code.
 *
 * The collector's code runs on each host, outside the application, under expsh's program there,
 * which is called the agent. Its start function asks the agent for events. Its callbacks then turn
 * those events into records, readings or lines. The agent chooses the threads, names the code, sums
 * the records over time, and sends everything to the shell. Callbacks are called one at a time, and
 * the agent's functions may be called only from within them.
 *
 * All times are nanoseconds on the host's CLOCK_MONOTONIC.
 *
 * A plugin that was built against an older version of this header keeps working. Structs with a
 * `size`, and struct expsh_run, only ever grow at their end. The other structs never change.
 */
#ifndef EXPSH_COLLECTOR_H
#define EXPSH_COLLECTOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define EXPSH_COLLECTOR_API 2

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
	/* Records with different values stay apart, and -v FIELD gives a row for each value. */
	EXPSH_KEY,
	/* A key that is rounded down to a power of two. Its histogram leaves out negative values.
	 */
	EXPSH_BUCKET,
	/* A reading that only grows. Its growth is summed, for each thread and key. */
	EXPSH_COUNTER,
	/* A reading of a level, of which the mean is shown. It adds a field called "readings". */
	EXPSH_GAUGE,
};

/* One value of a record. A field in "ns", "us" or "ms" is shown in seconds.
 *
 * The agent translates the keys of two units. A text in the unit "address" that reads like 0x4010a0
 * becomes the name of the variable or function there, if it has one. A number in the unit "thread"
 * is given as a tid, and becomes that thread's number, or -1. */
struct expsh_field {
	const char *name;
	const char *unit;
	enum expsh_type type;
	enum expsh_aggregate aggregate;
	const char *summary;
};

#define EXPSH_MAX_FIELDS 16
#define EXPSH_MAX_KEYS 8

/* What a collector's data is. The shell chooses views and exports by it. */
enum expsh_kind {
	EXPSH_RECORDS,	    /* sums by time, thread and place in the code */
	EXPSH_EVENTS,	    /* records that are also kept singly, and drawn in lanes */
	EXPSH_READINGS,	    /* named numbers over time */
	EXPSH_LINES,	    /* lines of text, and perhaps readings that were found in them */
	EXPSH_AGGREGATIONS, /* records that hold a probe's counts, sums and histograms */
	EXPSH_HEAP,	    /* records of allocations; -v timeline shows its readings */
	EXPSH_CRASHES,	    /* records of the threads of processes that signals have ended */
};

/* What a field means. Except for NONE and KEY, at most one field has each role. */
enum expsh_role {
	EXPSH_ROLE_NONE,
	/* Tells records apart. Default: every key. */
	EXPSH_ROLE_KEY,
	/* How many events there were, for -m count. Default: the first field in the unit "count".
	 */
	EXPSH_ROLE_WEIGHT,
	/* How many samples there were, for margins of error. Default: the field called "samples".
	 */
	EXPSH_ROLE_SAMPLES,
	/* How long they took, for -m time. Default: the first field in "ns", "us" or "ms". */
	EXPSH_ROLE_DURATION,
	/* A path, for the browser page's list of files. Default: the key called "file". */
	EXPSH_ROLE_FILE,

	/* EXPSH_EVENTS needs these, and a weight. Conditions also know these four fields as class,
	 * id, pcpu and data. */
	EXPSH_ROLE_CLASS, /* a text key that names the event; by default a first field of text */
	EXPSH_ROLE_ID,	  /* a number key: which event of that group it is */
	EXPSH_ROLE_CPU,	  /* a number key: where it happened */
	EXPSH_ROLE_DATA,  /* the number that it carries */

	/* EXPSH_AGGREGATIONS needs these, a weight for its hits, and a duration for their cost. */
	EXPSH_ROLE_AGGREGATION, /* a text key: the aggregation's name */
	EXPSH_ROLE_AGGREGATOR,	/* a text key: its function, settings and types of keys */
	EXPSH_ROLE_TUPLE,	/* a text key: its keys, with tabs between them */
	EXPSH_ROLE_BUCKET,	/* a number key: where a histogram's bucket begins */
	EXPSH_ROLE_COUNT,	/* how many values were aggregated */
	EXPSH_ROLE_SUM,
	EXPSH_ROLE_MIN,
	EXPSH_ROLE_MAX,

	/* EXPSH_HEAP needs these, and a weight for its allocations. */
	EXPSH_ROLE_ALLOCATED_BYTES,
	EXPSH_ROLE_LIVE_BYTES,
	EXPSH_ROLE_LIVE_BLOCKS,

	/* For messages between ranks; the five go together. In a view by the peer, a record counts
	 * once for each of its partners, and there its bytes are its message bytes. */
	EXPSH_ROLE_PEER,     /* a number key: the partner if there is only one, or else -1 */
	EXPSH_ROLE_PARTNERS, /* a text key: ranks, as in "3,8:15,20:60:4", where 4 is a step */
	EXPSH_ROLE_BYTES,
	EXPSH_ROLE_MESSAGE_BYTES, /* what each of the partners gets */
	EXPSH_ROLE_MESSAGES,	  /* likewise */

	/* A text key that says what is counted. Views do not add up across its values: they show
	 * the first that the parameter of the same name lists, unless a condition chooses. */
	EXPSH_ROLE_QUANTITY,

	/* EXPSH_CRASHES needs these, and a weight for its threads. */
	EXPSH_ROLE_SIGNAL,	  /* a text key: its name, in the thread that got it */
	EXPSH_ROLE_FAULT_ADDRESS, /* a text key */
	EXPSH_ROLE_DEPTH,     /* a number key: a frame of the stack, counted from the innermost */
	EXPSH_ROLE_VARIABLES, /* a text key: that frame's, as an event has them */
	EXPSH_ROLE_MOMENT,    /* nanoseconds since the run's origin */
};

struct expsh_field_role {
	const char *field; /* its name */
	enum expsh_role role;
};

/* A named way to look at the records. The first is also known by the collector's own name. */
struct expsh_view {
	const char *name;
	const char *summary;
	/* What a row stands for unless -v says otherwise, as "threads,KEY". With "~KEY", rows are
	 * not split by that key, but show its most common value.
	 *
	 * A semicolon may follow, and then the figures to show, as "ranks;calls,mean=bytes/calls".
	 * Rows in which all of the fields that are listed are 0 are left out. */
	const char *modifier;
	const char *order; /* the field that orders the rows, and whose shares are shown */
};

union expsh_value {
	int64_t i;
	const char *s; /* copied by emit */
};

/* The time, thread and place in the code of a record. */
struct expsh_origin {
	int64_t time;		/* may be changed to any that has passed */
	uint32_t thread, frame; /* the agent's own numbers; a frame of 0 is no place */
	/* Unless this is 0, the function at this address is added as the innermost frame. */
	uint64_t callee;
	const char *callee_name; /* NULL, or what to call that frame */
};

/* Something that has happened. It is valid until the callback returns. Each comment below names
 * the events for which the members after it are set. */
struct expsh_event {
	/* All events. */
	size_t size;
	int64_t time;
	int32_t pid, tid;
	int32_t thread; /* expsh's number for it; -1 for threads that have ended, -2 for the host */

	/* Samples and hooks. */
	uint64_t address; /* of the instruction, or 0 */
	/* The CPU time that a sample stands for, a multiple of 1000; or about what a hit has cost.
	 */
	int64_t cpu_time;

	/* Hooks and system calls. */
	const char *name; /* of the function or the call */
	int64_t args[6];
	int64_t result; /* a failed system call's is minus its errno */
	int64_t duration;
	const void *memory; /* what copy_memory asked for, as far as it could be read */
	size_t memory_size;

	/* System calls. After watch_io, one event may stand for several like calls, whose sizes and
	 * durations lie between the same powers of two. Then `bytes` and `duration` are their sums,
	 * and there are no `args`. */
	const char *file; /* a path, or a socket's peer */
	int64_t count;	  /* of calls */
	int64_t bytes;	  /* -1 for a call that moves none */

	/* Samples of sample_wall. For these, `name` is the system call that the thread waits in,
	 * and `duration` is the time that the sample stands for. */
	const char *state; /* "running", "sleeping", "uninterruptible" or "stopped" */

	/* on_wake and on_flush, with for_hosts: the experiment's processes on this host. */
	const int32_t *pids;
	size_t pid_count;

	/* Hooks. */
	int32_t hook;	     /* which one: they are numbered from 0, in the order of asking */
	const char *library; /* the name of the file that has the code, without its folder */
	/* hook_matching, where `name` is the function that matched. */
	const char *marker; /* the marker that matched, or "" */
	uint64_t caller;    /* the function's return address; 0 at a marker */
	/* What each argument, the result, and each key of a report pointed to at the hit, up to
	 * EXPSH_MAX_STRING bytes. NULL where the hook did not ask, or the memory could not be read.
	 */
	const char *const *strings;

	/* on_trace_point, where `name` is the point's class. */
	int64_t id, data;
	int32_t cpu; /* on_schedule has this too */

	/* Samples, after only_calls_into: the function that called into the library. */
	const char *caller_name;

	/* on_sums, and hits that a hook's program reports. `count` is the number of values. */
	int32_t step; /* its index in the program; -1 for hits at which no step added anything up */
	int32_t is_return;
	const int64_t *keys; /* the values of the step's keys */
	int64_t bucket;	     /* where the bucket of the step's scale begins */
	int64_t sum, min, max;
	/* on_sums: hits of the hook, whether or not a predicate held. Each is in one event. */
	int64_t hits;

	/* System calls, after watch_metadata. */
	int64_t offset; /* in the file, or -1; for several calls, rounded down to a power of two */
	const char *access; /* "sequential", "random" or "" */

	/* All events: where emit puts their records. It may be kept, for emit_at. */
	const struct expsh_origin *origin;

	/* Hooks of hook_calls also set `caller_name`, which is "" if skip_frames matches the whole
	 * stack. For a system call, `name` is the outermost function that it matches. */
	int32_t is_nested; /* on_open_call: the call is within one of a lower level */

	/* on_count, where `name` is the event and `count` how often it happened. `samples` is 0 for
	 * what no sample stands for. */
	int64_t samples;

	/* on_crash. In the thread that has the signal, `name` is like "SIGSEGV", and with
	 * has_address `data` is the address of the fault. In the others, `name` is "". */
	int32_t has_address;
	/* For each frame of the stack, innermost first and with the inlined ones: "", or its
	 * arguments as a JSON object like {"n": {"value": 65, "text": "65 'A'", "argument": true}}.
	 */
	const char *const *variables;
	size_t frame_count;
};

/* The scopes of the agent's function `every`. */
#define EXPSH_EACH_THREAD 0
#define EXPSH_ONCE_A_HOST 1

/* For hook_function and struct expsh_hook. */
#define EXPSH_WITH_RETURN 1
#define EXPSH_WITH_STACK 2
/* For struct expsh_calls. */
#define EXPSH_ALL_THREADS 4 /* also those that the user has not chosen */
/* The program may call functions, and reads memory without the kernel's check. A mistake in it can
 * crash the application, so the user of such a plugin is warned. */
#define EXPSH_TRUSTED 8
#define EXPSH_OPTIONAL 16 /* views need not say so if a place cannot be hooked */

/* For copy_memory. */
#define EXPSH_RESULT (-1) /* in place of an argument's index */
#define EXPSH_STRING 0	  /* in place of a length: up to a NUL */
#define EXPSH_MAX_MEMORY 4096

/* For hook_matching: a set of functions, or of markers, which are the static probes of sys/sdt.h.
 * The four names are globs, of which NULL and "" match anything. */
struct expsh_hook {
	size_t size; /* sizeof(struct expsh_hook) */
	const char *library;
	const char *function;
	const char *provider; /* of the markers */
	/* Without this name, the hook is on the functions themselves, and not on markers. */
	const char *marker;
	int flags;
	/* Bit N asks for the string that argument N points to. See also EXPSH_RESULT_STRING. */
	unsigned strings;
	const char *advice; /* NULL, or a sentence to add to the warning that nothing matches */
};

#define EXPSH_RESULT_STRING 6 /* the bit for the string that the result points to */
#define EXPSH_KEY_STRING 7    /* plus N: the same for key N of an EXPSH_REPORT, which needs jumps */
#define EXPSH_STRINGS (EXPSH_KEY_STRING + EXPSH_MAX_KEYS)
#define EXPSH_MAX_STRING 255
#define EXPSH_MAX_HOOKS 256

/* For hook_calls: functions of a library's interface, in whichever files define them, now or later.
 * Such hooks need a program, and jumps in the process. Their records are kept at the caller.
 *
 * A list has globs with blanks between them, or is NULL. Symbols are spelled as in the file. */
struct expsh_calls {
	size_t size;	       /* sizeof(struct expsh_calls) */
	const char *functions; /* a list of symbols */
	const char *except;    /* a list of symbols to leave out */
	const char *beside;    /* NULL, or a symbol that the same file must define */
	const char *not_in;    /* a list of files to leave out */
	/* Without `functions`, the hook is on the instructions that make this system call. With
	 * them, it is on the functions that they call and that have such an instruction. */
	const char *system_call;
	/* From 1 to EXPSH_LEVELS: a call is ignored while its thread is within one of the same or a
	 * higher level, and a function belongs to the first such hook that names it. With 0, every
	 * entry counts, and there are no returns. */
	int level;
	int flags;
	const char *absence; /* NULL, or a warning for a process that has none of the functions */
};

#define EXPSH_LEVELS 3

/* A hook's program is a list of steps. The agent compiles it, and it runs within the process where
 * that is possible, in nanoseconds. Only its results come to the collector.
 *
 * Steps have expressions of 64-bit integers, as in a breakpoint's condition. Their variables are
 * arg0 to arg5, which a return still has from its entry; retval and duration, at a return; ucaller,
 * timestamp, pid, tid, thread and rank; and any self->NAME, which each thread has for itself in all
 * of the collector's programs, and which begins as 0. A division by zero ends the clause. Other
 * names are the program's own, as in a probe of setProbe. They need jumps in the process.
 *
 * With hook_calls there are also: arg6 to arg11, at an entry; function, which is its address;
 * nested, which is 1 within a call of a lower level; chosen, which is 1 in the threads that the
 * user has chosen; int_at(ADDRESS) and long_at(ADDRESS), which are 0 where nothing can be read; and
 * counter(N), which adds N to a number that all threads share, and gives the sum. */
enum expsh_verb {
	/* These begin a clause. Its steps are taken unless `value` is given and is 0. */
	EXPSH_AT_ENTRY,
	EXPSH_AT_RETURN,
	EXPSH_SET, /* `variable`, which may also be ucaller, to `value` */
	/* Adds up `value`, by the keys and the bucket; the totals come to on_sums. The sum of
	 * `variable`, if given, comes as `bytes`. */
	EXPSH_ADD_UP,
	EXPSH_REPORT, /* this hit to on_entry or on_return, with its keys, value, stack and copies
		       */
	/* Ends the clause, but for about one hit in each settings[0] of the weight `value`. Sets
	 * `variable`, if given, to the weight that this hit stands for. A hit that weighs
	 * settings[0] or more stands for itself. With 1, all is exact. */
	EXPSH_SAMPLE,
	/* Puts `value` under the address keys[0], in a table that all threads share. Sets
	 * `variable`, if given, to the value that was there, or 0. Ends the clause if there is no
	 * room. An address may be any number of 56 bits. */
	EXPSH_REMEMBER,
	/* Takes that address out of the table, and sets `variable`, if given, to its value. Ends
	 * the clause if the address was not there. */
	EXPSH_RECALL,
	EXPSH_LOOK_UP, /* the same, but the address stays */
	EXPSH_IF,      /* ends the clause if `value` is 0 */
	EXPSH_DONE,    /* leaves out the rest of the clause, and all later ones */
	/* Takes the rest of the clause `value` times, with `variable` counting from 0. What would
	 * end the clause ends one round. A hit may take EXPSH_MAX_ROUNDS in all. */
	EXPSH_REPEAT,
	/* With EXPSH_TRUSTED: calls the application's function of the name `value`, and sets
	 * `variable`, if given, to its result. The keys are up to six arguments; one like
	 * "&self->size" points to a variable. Ends the clause if there is no such function. No hook
	 * counts what the function does. */
	EXPSH_CALL,
	/* A clause of its own, for a hook with a level: asks for on_open_call. The keys must be
	 * plain variables. `duration` is then only the time that has not come that way. On a system
	 * call, it also asks for on_sample, about once a time slice, for each thread that waits in
	 * that system call but in no hooked call. After those, each thread has an on_timer, whose
	 * `duration` is the time that has been accounted for since the last. */
	EXPSH_WHILE_OPEN,
};

#define EXPSH_MAX_ROUNDS 4000000

/* The buckets of DTrace's quantize, lquantize and llquantize. `settings` has their arguments. */
enum expsh_scale {
	EXPSH_NO_BUCKETS,
	EXPSH_POWERS_OF_TWO,
	EXPSH_LINEAR,
	EXPSH_LOG_LINEAR,
};

#define EXPSH_STEP_KEYS 8
#define EXPSH_MAX_STEPS 16384

struct expsh_step {
	enum expsh_verb verb;
	const char *value;		   /* NULL stands for 0 */
	const char *variable;		   /* as "self->began" */
	const char *keys[EXPSH_STEP_KEYS]; /* those after the last are NULL */
	enum expsh_scale scale;
	int64_t settings[4];
};

/* How the events of trace points are buffered. What a buffer drops is counted as a loss. */
#define EXPSH_STREAMING 0 /* they are read all the time, up to about 250,000 a second */
#define EXPSH_FIXED 1	  /* only the first `capacity` events are read */
#define EXPSH_CIRCULAR 2  /* the last `capacity` events are read whenever they are viewed */

/* For watch_trace_points. A program gets its trace points from expsh/trace.h. */
struct expsh_trace_points {
	size_t size;		    /* sizeof(struct expsh_trace_points) */
	const char *const *classes; /* to switch on; "*" stands for all */
	size_t class_count;
	size_t capacity; /* in events, from 1 to EXPSH_MAX_CAPACITY */
	int mode;
	int with_scheduler; /* also asks for on_schedule */
};

#define EXPSH_MAX_CAPACITY 1000000

/* A named number that is read again and again. A text that is NULL counts as empty. */
struct expsh_metric {
	const char *name;     /* with dots between its parts, as "disk.dev.read" */
	const char *instance; /* which one of several, as "sda" */
	const char *unit;
	const char *summary;
	int is_counter; /* it only grows, and its readings are rates per second */
};

#define EXPSH_MAX_COUNTERS 8
#define EXPSH_MAX_METRICS 20000
#define EXPSH_MAX_LINE 4096

/* The bits of backlog's result. */
#define EXPSH_LINK_BEHIND 1  /* data waits on this host for the connection to the shell */
#define EXPSH_SHELL_BEHIND 2 /* the shell cannot store data as fast as it arrives */

#define EXPSH_NEVER INT64_MAX

#ifdef __GNUC__
#define EXPSH_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define EXPSH_PRINTF(text, first)
#endif

struct expsh_run;

/* What the agent does for a collector. A function that returns int gives 0, or -1 if its arguments
 * are out of range or it may not be called now. Those marked "From start" work only in start. */
struct expsh_agent {
	size_t size;
	/* Returns a parameter's value, or NULL if the collector has no such parameter. */
	const char *(*param)(struct expsh_run *run, const char *name);
	/* Returns a parameter's value as a number, or 0. */
	double (*number)(struct expsh_run *run, const char *name);
	/* From start: asks for on_sample at this rate for each second of a thread's CPU time. */
	int (*sample)(struct expsh_run *run, double hertz);
	/* Records one value for each field, at the time, thread and place in the code of the event
	 * that the callback is handling. It works in every callback except start. */
	int (*emit)(struct expsh_run *run, const struct expsh_event *event,
		    const union expsh_value *values);

	/* From start: asks for on_timer. With EXPSH_EACH_THREAD, on_timer is also called as
	 * collection begins and ends in each thread. */
	int (*every)(struct expsh_run *run, double seconds, int scope);
	/* From start: asks for on_syscall as each file, pipe or socket call returns. */
	int (*watch_io)(struct expsh_run *run);
	/* From start: asks for on_syscall as any system call returns. */
	int (*watch_syscalls)(struct expsh_run *run);
	/* From start: asks for on_entry, and with EXPSH_WITH_RETURN for on_return. The function is
	 * written as for the command setBreak. */
	int (*hook_function)(struct expsh_run *run, const char *function, int flags);
	/* From start, for the function that was hooked last: asks for the memory that an argument
	 * points to at entry, or that the result points to at return. */
	int (*copy_memory)(struct expsh_run *run, int argument, size_t length);
	/* From start: asks for on_sample at this rate for each second that passes, whether a thread
	 * runs or not. */
	int (*sample_wall)(struct expsh_run *run, double hertz);
	/* From start: asks that samples, system calls and hooks be recorded at their whole call
	 * stacks. */
	int (*want_stacks)(struct expsh_run *run);
	/* From start: names how the collector gets its data, for expStatus. */
	int (*name_mechanism)(struct expsh_run *run, const char *mechanism);

	/* Ends this run, and tells the user why. From start, the command that added the collector
	 * fails. Later, the data so far is kept, and only stop is still called. Returns -1. */
	int (*fail)(struct expsh_run *run, const char *format, ...) EXPSH_PRINTF(2, 3);
	/* Shows the user a warning. */
	void (*warn)(struct expsh_run *run, const char *format, ...) EXPSH_PRINTF(2, 3);
	/* Counts something that the data lacks. Views print the total and then the reason, as in
	 * "12 lines were dropped". With a count of 0, they print only the reason. */
	void (*note_loss)(struct expsh_run *run, const char *reason, int64_t count);
	/* Asks for one call of on_wake, at this time or soon after. A request replaces the one
	 * before it, and EXPSH_NEVER withdraws it. */
	void (*wake_at)(struct expsh_run *run, int64_t time);
	/* Returns 0, or bits that say who could not keep up when the current event was sent. */
	int (*backlog)(struct expsh_run *run);

	/* For the kinds EXPSH_READINGS, EXPSH_LINES and EXPSH_HEAP.
	 * Returns a number for emit_reading, or -1 past EXPSH_MAX_METRICS. Call it once for each
	 * instance of a metric. */
	int (*add_metric)(struct expsh_run *run, const struct expsh_metric *metric);
	/* Records a metric's value at a time. A counter's value is its mean rate over the `span`
	 * nanoseconds before that time. Other metrics have a span of 0. A metric's
	 * readings must come in order of time, and not from the future. */
	int (*emit_reading)(struct expsh_run *run, int metric, int64_t time, int64_t span,
			    double value);
	/* For the kind EXPSH_LINES: records a line of text, of which EXPSH_MAX_LINE bytes are kept.
	 */
	int (*emit_line)(struct expsh_run *run, int64_t time, const char *text);

	/* From start: like hook_function, for all functions or markers that match. Records are kept
	 * at the function and its caller. */
	int (*hook_matching)(struct expsh_run *run, const struct expsh_hook *hook);
	/* From start, once: asks for on_trace_point. A program's points can serve only one
	 * collector at a time. With keeps_events, one record of each event is kept beyond
	 * EXPSH_TRACE_RATE. */
	int (*watch_trace_points)(struct expsh_run *run, const struct expsh_trace_points *points);

	/* From start: asks for stacks, and for only those samples that are in a call into a
	 * library. Each is recorded at the outermost function of the library on its stack. The
	 * library's own threads are left out. `libraries` is a pattern for the library's file name,
	 * as in "libssl.so*". While no such file is loaded, the library is taken to be linked into
	 * the program, and the pattern `functions` picks out its functions, in either letter case.
	 * Patterns are those of fnmatch(3) with FNM_EXTMATCH. `title` names the library in
	 * messages. */
	int (*only_calls_into)(struct expsh_run *run, const char *title, const char *libraries,
			       const char *functions);

	/* From start, for the function or marker that was hooked last: gives it a program, of which
	 * a copy is kept. Its hits then come to on_entry and on_return only by EXPSH_REPORT. */
	int (*hook_program)(struct expsh_run *run, const struct expsh_step *steps, size_t count);
	/* From start, after watch_io: also asks for calls such as stat and unlink, and for the
	 * place in the file of each read and write. */
	int (*watch_metadata)(struct expsh_run *run);

	/* From start: adds a hook, to which hook_program must then give a program. */
	int (*hook_calls)(struct expsh_run *run, const struct expsh_calls *calls);
	/* From start: leaves out the innermost frames of the stacks of hook_calls, as long as they
	 * are in one of these libraries or functions. Patterns are as for only_calls_into. */
	int (*skip_frames)(struct expsh_run *run, const char *libraries, const char *functions);
	/* Like emit, with an origin that was copied from any event of this run. */
	int (*emit_at)(struct expsh_run *run, const struct expsh_origin *origin,
		       const union expsh_value *values);
	/* From start, up to EXPSH_MAX_COUNTERS times: asks for on_count, with samples of the event
	 * that "perf list" calls so. They come `hertz` times for each second of a thread's CPU
	 * time, or once in `period` events if that is not 0. The collector must have counts_events.
	 */
	int (*count_event)(struct expsh_run *run, const char *name, double hertz, int64_t period);
	/* From start: asks for on_crash. */
	int (*watch_crashes)(struct expsh_run *run);
};

/* One collector at work on one process, or on one host. A change of parameters ends the run and
 * starts another. */
struct expsh_run {
	const struct expsh_agent *agent;
	void *state; /* the collector's own */
	int32_t pid;
	const char *name;    /* what the user calls this collector in the experiment */
	int64_t origin;	     /* when the first of the experiment's 100 ms time slices began */
	int32_t rank;	     /* the process's rank in its parallel job, or -1 */
	const char *program; /* the process's name when the run began */
};

#define EXPSH_TRACE_RATE 10000

/* A collector's description and callbacks. Define it with EXPSH_COLLECTOR.
 *
 * Lists end with an entry of zeros. Any callback may be NULL. A callback returns 0, or -1 to have
 * the event counted as one that made the collector fail; collection then goes on. */
struct expsh_collector {
	size_t size;
	int api;
	const char *name;
	const char *summary;
	const struct expsh_param *params;
	const struct expsh_field *fields;
	const struct expsh_view *views;

	/* Asks for events. If it returns -1, the run does not begin, and stop is not called. */
	int (*start)(struct expsh_run *run);
	/* Frees the run's state. It may emit last records, with NULL in place of an event. */
	void (*stop)(struct expsh_run *run);
	int (*on_sample)(struct expsh_run *run, const struct expsh_event *event);
	/* Comes with `sample`. Its `cpu_time` is the difference between a thread's CPU time, as the
	 * kernel accounts it, and what its samples stood for. It can be negative over a short span;
	 * the sum is exact. */
	int (*on_unsampled)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_timer)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_syscall)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_entry)(struct expsh_run *run, const struct expsh_event *event);
	int (*on_return)(struct expsh_run *run, const struct expsh_event *event);

	/* Records are also kept singly, for -v trace: up to EXPSH_TRACE_RATE a second. */
	int keeps_events;
	/* Records are always kept at their whole call stacks, as after want_stacks. */
	int keeps_stacks;
	/* The collector runs once on each host, with or without a process there. Its run's pid is
	 * 0, and its only events are on_timer, on_wake and on_flush. */
	int for_hosts;

	/* The time that was given to wake_at has come. Records from on_wake, on_flush and stop
	 * belong to the host, and not to a thread. To record at another time than the event's,
	 * on_wake and on_flush may pass emit a copy of their event with that time, which must have
	 * passed. */
	int (*on_wake)(struct expsh_run *run, const struct expsh_event *event);
	/* The data is about to be read, as for a view: emit what has been held back. */
	int (*on_flush)(struct expsh_run *run, const struct expsh_event *event);
	/* A thread has ended, or is no longer selected: free what is kept for it. */
	int (*on_thread_end)(struct expsh_run *run, const struct expsh_event *event);

	/* For "list -v metrics": calls `add` for each metric that the collector can read. Here,
	 * `instance` says what the instances are, as "disks". */
	void (*list_metrics)(void (*add)(void *list, const struct expsh_metric *metric),
			     void *list);
	/* Needed only for roles that have no default, or whose default does not fit. */
	const struct expsh_field_role *roles;
	enum expsh_kind kind;
	/* For readings of the host itself: those that sum it up, as "NAME=HEADING,...". Charts
	 * show these first, and the collector's other readings after those of services. */
	const char *headlines;

	int (*on_trace_point)(struct expsh_run *run, const struct expsh_event *event);
	/* The scheduler has put a thread on a CPU, and `state` is "running". Or it has taken the
	 * thread off, and `state` is "preempted" if the thread could have run on, and else
	 * "sleeping". */
	int (*on_schedule)(struct expsh_run *run, const struct expsh_event *event);

	/* What one thread has added up at one function since the last time, about once a time
	 * slice. Its `cpu_time` is what those hits have cost. */
	int (*on_sums)(struct expsh_run *run, const struct expsh_event *event);

	/* A call that has not returned has gone on for `duration` more. It comes about once a time
	 * slice, for calls that are over 2 ms old. */
	int (*on_open_call)(struct expsh_run *run, const struct expsh_event *event);
	/* With hooks: the process has called exec. The hooks' table and variables start over. */
	int (*on_exec)(struct expsh_run *run, const struct expsh_event *event);
	/* `id` is the counter: they are numbered from 0, in the order of asking. */
	int (*on_count)(struct expsh_run *run, const struct expsh_event *event);
	/* It uses count_event, for which hosts are sent the tables of processors' events. */
	int counts_events;
	const char *alias; /* NULL, or another name by which a built-in collector is attached */
	/* A signal is about to end the process. This comes for each of its threads, chosen or not,
	 * and records are kept at their whole stacks. Where a handler has raised the signal again,
	 * the event has the first fault. */
	int (*on_crash)(struct expsh_run *run, const struct expsh_event *event);
};

#ifdef __cplusplus
#define EXPSH_LINKAGE extern
#else
#define EXPSH_LINKAGE
#endif

/* Collectors that are linked into one program, as the built-in ones are, each define their own. */
#ifndef EXPSH_COLLECTOR_SYMBOL
#define EXPSH_COLLECTOR_SYMBOL expsh_collector
#endif

/* Defines the collector. Its arguments are initializers for struct expsh_collector. */
#define EXPSH_COLLECTOR(...)                                                                       \
	EXPSH_LINKAGE __attribute__((visibility("default")))                                       \
	const struct expsh_collector EXPSH_COLLECTOR_SYMBOL = {                                    \
		.size = sizeof(struct expsh_collector), .api = EXPSH_COLLECTOR_API, __VA_ARGS__    \
	}

#ifdef __cplusplus
}
#endif

#endif
