// One collector at work on one process: its rules, the threads that they cover, and the sources of
// the events that it wants.
#pragma once

#include "hostd/collect/process.h"
#include "hostd/kernel/ring.h"
#include "protocol/rules.h"

enum source {
	SOURCE_NONE,
	SOURCE_PERCPU,
	SOURCE_OWN_RING,
	SOURCE_INTERRUPTS,
	SOURCE_REFUSED,
};

// What a run knows of one thread.
struct cover {
	struct run *run;
	bool on;
	int64_t since;
	const char *reported; // the mechanism that the journal has

	enum source source;
	struct ring ring;
	uint64_t *events; // for each CPU, the one event whose samples count

	int64_t settled; // thread->runtime as far as it has been emitted, sampled or not
	int64_t sampled; // what samples have stood for beyond that
	int64_t settled_at;

	struct polled {
		int64_t runtime; // at the last sample
		int64_t asked_at;
		uint64_t user_ticks, system_ticks;
		double user_share;
	} polled;

	const char *mechanism; // where it is not the run's
	bool followed;	       // by the tracer, for its system calls
	struct probe *probes;
	size_t probe_count;

	struct walled {
		struct sign {
			unsigned line; // a hash of its call and registers; 0 while it runs
			uint64_t runs; // how often it has been given a CPU
		} sign;		       // at its last sample
		uint32_t frame;
		int64_t caller; // for mpi
		const char *state, *call;
		int64_t owed; // time for which a sample has been asked for
		int64_t asked_at;
	} walled;
	struct cover *next;
};

// A collector that needs more of the agent than expsh/collector.h offers. Only `start` must be set.
struct engine {
	const char *type;
	struct error *(*start)(struct run *run); // fills in the run's wants
	void (*deliver)(struct run *run, struct thread *thread, const Wire__Event *event);
	void (*on_switch)(struct cover *cover, const struct thread *thread);
	// Gives the time at which it is next needed. It may call run_fail.
	int64_t (*work)(struct run *run, bool exact);
	void (*stop)(struct run *run); // if it has a state
};

struct run {
	struct process *process;
	Wire__Collection *wanted;
	struct ruleset rules;
	struct driver *driver;	     // a built-in collector runs in the agent,
	struct worker *worker;	     // and a plugin in a process of its own
	const struct engine *engine; // or else this,
	void *state;		     // with this of its own
	Wire__Description *description;
	Wire__Wants *wants;
	const char *mechanism; // of all but sampling
	char *failure;	       // what ended it early
	struct recording *recording;

	int64_t next_timer, next_exchange;
	int64_t next_wall, last_wall;
	bool uses_bpf;
	struct hook *hooks;
	bool hooks_stop; // the tracer does them, with breakpoints
	size_t uprobes;
	int64_t open_calls;

	int64_t period; // of sampling, or 0
	struct percpu *percpu;
	int complete_scans; // of the threads, after which every one had the per-CPU events
	int64_t complete_scan_at;
	int64_t rings_last; // before the smallest could overflow
	bool samples_kernel;
	int64_t next_poll;
	int64_t departed_sampled; // what ended threads' samples stood for beyond their last reading
	struct idset refused;	  // threads without samples, of which the user has yet to hear
	char *refusal;
	bool warned_of_interrupts, warned_of_refusal;
	struct run *next;
};

struct error *run_new(struct process *process, const Wire__Collection *wanted, struct run **ret);
// Whether only its rules differ.
bool run_can_become(const struct run *run, const Wire__Collection *wanted);
struct error *run_set_rules(struct run *run, const Wire__Collection *wanted);
// Whether every thread is covered, and whether a thread that is born later could be.
bool run_covers_all(const struct run *run);
bool run_is_open(const struct run *run);
void run_free(struct run *run);

struct cover *run_cover(struct run *run, struct thread *thread);
// Applies the rules to a thread that is new or has a new name.
void run_review_thread(struct run *run, struct thread *thread, int64_t time);
void run_forget_thread(struct run *run, struct thread *thread);
// Tells the journal if the thread's coverage or its mechanism has changed.
void run_report_coverage(struct cover *cover, const struct thread *thread, int64_t time);

// Hands an event to the collector. Its stamp needs the time, and gets a frame unless it has one.
void run_deliver(struct run *run, struct thread *thread, Wire__Event *event);
void run_deliver_unsampled(struct run *run, struct thread *thread, int64_t time, int64_t cpu_time);
// Serves the timer and the worker, and gives the time at which they next need it. With `exact`,
// what has happened up to now is in the journal afterwards.
int64_t run_work(struct run *run, bool exact);

Wire__Loss *run_note_loss(struct run *run, const char *reason, int64_t count);
const char *run_param(const struct run *run, const char *name);
// Ends its collection in this process, and tells the user.
void run_fail(struct run *run, const char *why);
// While its threads are still known.
void run_stop_engine(struct run *run);
