// The interface between a source of events and hostd/collect, which runs the collectors.
//
// A source is a `const struct source_type`, and the build lists them all. It is opened once for
// each collector on each process that wants its events, and keeps its own state, for the process
// and for each thread. Events and losses leave through the source_* functions below. A source knows
// nothing else of hostd/collect.
#pragma once

#include "hostd/kernel/ring.h"
#include "hostd/process/process.h"
#include "hostd/sources/subscription.h"
#include "hostd/symbols/locate.h"

// An open source. A source's own struct has this as its first member.
struct source {
	const struct source_type *type;
	struct subscription *subscription;
	struct process *process;
	const Wire__Wants *wants;
	struct source *next; // of the same subscription
	struct source *prev_on_host, *next_on_host;

	// The source sets the rest, at any time.
	const char *mechanism;	// a constant string, which expStatus shows
	int64_t drain_interval; // how often its perf rings must be drained; 0 for once a time slice
	bool is_traced;		// its events come from the tracer, which sends them in batches
	bool needs_births; // the tracer must hold each new thread until the source has opened it
	bool needs_plan;   // it has something to add to the tracer's plan
};

// Something that has happened to the process or to the subscription.
struct notice {
	enum notice_kind {
		NOTICE_NEW_RULES,	// The rules have changed, and are about to be applied.
		NOTICE_THREAD_REVIEWED, // The rules were applied to `thread`, with or without
					// effect.
		NOTICE_THREAD_GONE,	// The source's state for `thread` is about to be freed.
		NOTICE_THREAD_BORN,	// The tracer holds `thread`, which is new.
		NOTICE_EXEC,		// The tracer holds `thread`, which has just called exec.
		NOTICE_LIBRARIES,	// The tracer holds the process at one of the plan's waits.
		NOTICE_BREAKPOINTS,    // Some process on this host may be about to get breakpoints.
		NOTICE_THREADS_LISTED, // Threads that have ended are about to be forgotten.
		NOTICE_UPDATED, // The threads, their names and their CPU times are up to date.
		NOTICE_PLAN_IN_FORCE, // The tracer has done what the last request of the shell
				      // needs.
		NOTICE_FLUSH_KEPT, // The user wants the events that a source holds back.
		NOTICE_CLOSING,	   // The last chance to emit: all threads are closed next.
	} kind;
	struct thread *thread;
	// For NOTICE_UPDATED:
	bool exact;	      // no time may be left unaccounted for
	int64_t departed_cpu; // CPU time that threads used and that could not be read before they
			      // ended
};

// What the sources on one process ask of the tracer.
struct source_plan {
	Wire__Plan *plan;    // sources append their breakpoints
	struct sites waits;  // where the process must wait until NOTICE_LIBRARIES has been handled
	bool may_change;     // loading or unloading a library could change the plan
	struct sites points; // for jumps, each with its action
	bool has_jumps;	     // a source uses jumps, even if it has no points yet
};

// Only `size` and `is_wanted` must be set.
struct source_type {
	int position;	    // in source_types; without one, it comes last
	size_t size;	    // of the source's own struct, which begins zeroed
	size_t thread_size; // of its state for each thread, which begins zeroed
	bool serves_hosts;  // a collector that runs on a host, without a process, may want it
	bool (*is_wanted)(const struct subscription *subscription);

	// Chooses a mechanism. No thread is covered yet.
	struct error *(*open)(struct source *source);
	// Called when the rules begin to cover a thread, and when they cease to or the thread ends.
	void (*open_thread)(struct source *source, struct thread *thread);
	void (*close_thread)(struct source *source, struct thread *thread);
	// Called after new rules have been applied to all threads. An error goes to the user.
	struct error *(*start)(struct source *source);
	// Does the work that is due, and returns the time of the next, or NEVER. It may be called
	// early. With `exact`, it emits all that has happened up to now.
	int64_t (*poll)(struct source *source, bool exact);
	// Called after all threads have been closed, and also after `open` has failed.
	void (*close)(struct source *source);
	// For a source whose threads differ in their mechanisms. NULL means that none is chosen
	// yet.
	const char *(*thread_mechanism)(struct source *source, struct thread *thread);
	void (*notify)(struct source *source, const struct notice *notice);

	// For perf events. `drain` appends its rings' records, with the source as their owner. The
	// records of all sources are sorted by time, since one's mappings explain another's
	// addresses. The caller handles mappings, names and lost records, and hands the others to
	// `on_record`.
	void (*drain)(struct source *source, struct records *ret);
	void (*on_record)(struct source *source, struct thread *thread, const struct record *record,
			  int64_t time);

	// For ptrace. `on_report` gets each Sample, Event and Placed that the tracer sends about
	// the process, including those that another source asked for.
	void (*plan)(struct source *source, struct source_plan *plan);
	void (*on_report)(struct source *source, const Wire__Message *report);

	// For expStatus: adds the mechanism of each of the source's hooks.
	void (*describe_hooks)(struct source *source, Wire__HookStates *ret);
};

// Every source, and then NULL. Of a collector's sources, the last in this list names its mechanism.
extern const struct source_type *const source_types[];

// Hands an event to the collector. Its stamp needs only the time. Unless the stamp has a frame, the
// place in the code is taken from the event's snapshot or address.
void source_emit(struct source *source, struct thread *thread, Wire__Event *event);
// Counts something that the data lacks. The reason reads on from the count: "samples were lost".
Wire__Loss *source_note_loss(struct source *source, const char *reason, int64_t count);
void source_warn(struct source *source, const char *format, ...) PRINTF(2, 3);
// Call when what `thread_mechanism` returns for the thread may have changed.
void source_report_mechanism(struct source *source, struct thread *thread, int64_t time);
// Ends the collector's work on this process, soon after the present callback has returned.
void source_fail(struct source *source, const char *why);

// Returns the source's own state for the thread, covered or not.
void *source_thread(struct source *source, struct thread *thread);
bool source_covers(const struct source *source, struct thread *thread);
// Returns the thread with this id. One that is new gets its number, and the rules are applied to
// it.
struct thread *source_meet_thread(struct source *source, pid_t tid, int64_t time);
// Asks the tracer to interrupt a thread. The tracer answers with a Sample.
void source_request_sample(struct source *source, const struct thread *thread, bool with_stack);
// Returns the collector's name, for messages.
const char *source_collector_name(const struct source *source);

// Adds a state for describe_hooks, and returns it for the rest to be filled in.
Wire__HookState *source_describe_hook(const struct source *source, const char *name,
				      const char *mechanism, Wire__HookStates *ret);

#define FOREIGN_CALL_REASON "system calls were 32-bit ones (int $0x80 or x32), and are left out"
#define UNMATCHED_REASON                                                                           \
	"entries had no return: an exception, a longjmp, or the end of collection came first"

// Visits the open sources of the same type on this host, in all experiments, `source` included.
#define source_each_peer(peer, source)                                                             \
	for (struct source *peer = (source)->process->facilities->sources; peer;                   \
	     peer = peer->next_on_host)                                                            \
		if (peer->type == (source)->type)

// For hostd/collect: opens a source and appends it to the subscription's list, even on failure.
struct error *source_open(const struct source_type *type, struct subscription *subscription);
// For hostd/collect: closes and frees all of a subscription's sources.
void sources_close(struct subscription *subscription);
// For hostd/collect: passes a notice on, if the source takes notices.
void source_notify(struct source *source, const struct notice *notice);
