// One collector on one process, as its sources see it: what it wants, from which threads, and where
// the events go. hostd/collect fills it in and owns all that it points to.
#pragma once

#include "hostd/process/process.h"
#include "hostd/stacks/unwind.h"
#include "protocol/rules.h"

struct subscription {
	struct process *process;
	const Wire__Collection *wanted;
	const Wire__Description *description;
	const Wire__Wants *wants;
	struct ruleset rules;
	struct source *sources;
	const struct sink *sink;
};

// A call stack that hostd/collect has stored, so that many events can refer to it.
struct saved_stack {
	uint32_t frame; // for an event's stamp; 0 if the collector's filter leaves the stack out
	// With a filter or with hook_calls, the function that made the call:
	char *caller;
	char *callee; // the outermost function that skip_frames has left out, or NULL
};

void saved_stack_clear(struct saved_stack *stack);

// What hostd/collect does for sources. The commonest have wrappers in source.h, which explains
// them.
struct sink {
	void (*emit)(struct subscription *subscription, struct thread *thread, Wire__Event *event);
	Wire__Loss *(*note_loss)(struct subscription *subscription, const char *reason,
				 int64_t count);
	void (*report_mechanism)(struct subscription *subscription, struct thread *thread,
				 int64_t time);
	void (*fail)(struct subscription *subscription, const char *why);
	struct thread *(*meet_thread)(struct process *process, pid_t tid, int64_t time);

	// Applies the collector's filter to the stack, and stores what is left.
	struct saved_stack (*save_stack)(struct subscription *subscription, struct unwound *stack);
	// Counts events that are in the sums but will not also come singly.
	void (*note_dropped)(struct subscription *subscription, int64_t count);
	// Whether the link or the shell is behind, so that single events would be dropped.
	bool (*is_strained)(const struct subscription *subscription);
	// Takes in what the perf rings of all sources on the process hold, now.
	void (*drain)(struct process *process);
};

// Whether the rules cover one thread, and since when.
struct thread_coverage {
	bool is_on;
	int64_t since;
	const char *reported_mechanism; // as the shell last heard it
};

struct thread_coverage *subscription_coverage(const struct subscription *subscription,
					      struct thread *thread);
bool subscription_covers_all(const struct subscription *subscription);
// Whether the rules could cover a thread that is born later.
bool subscription_is_open(const struct subscription *subscription);
