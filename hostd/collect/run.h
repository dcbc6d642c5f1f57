// One collector at work on one process: its code, the sources that it has asked for, and the
// threads that its rules cover.
#pragma once

#include "hostd/collect/process.h"
#include "hostd/collect/readings.h"
#include "hostd/collect/reports.h"
#include "hostd/sources/source.h"

struct run {
	struct subscription subscription; // first, so that a source's pointer to it is the run's
	struct process *process;
	Wire__Collection *wanted;
	Wire__Description *description;
	size_t unstored_fields; // the collector's last ones, which an earlier release's experiment
				// lacks
	Wire__Wants *wants;

	struct driver *driver; // calls a built-in collector, in the agent
	struct worker *worker; // runs a plugin, in a process of its own
	int64_t next_exchange; // with the worker
	struct recording *recording;
	struct readings readings;
	struct reports reports;

	char *failure;	 // why the run must end early
	bool has_failed; // it has ended for that reason
	bool is_closing; // its sources have had NOTICE_CLOSING
	struct run *next;
};

static inline struct run *run_of(const struct subscription *subscription)
{
	return (struct run *)subscription;
}

#define run_each_source(source, run)                                                               \
	for (struct source *source = (run)->subscription.sources; source; source = source->next)

struct error *run_new(struct process *process, const Wire__Collection *wanted, struct run **ret);
// Whether `wanted` differs from the run's own collection in nothing but its rules.
bool run_can_become(const struct run *run, const Wire__Collection *wanted);
struct error *run_set_rules(struct run *run, const Wire__Collection *wanted);
void run_notify(struct run *run, const struct notice *notice);
// Polls the sources and serves the worker. Returns the time at which either next needs it. With
// `exact`, all that has happened up to now is in the journal afterwards.
int64_t run_work(struct run *run, bool exact);
// Has run_work end the collection in this process and tell the user. Safe within any callback.
void run_fail(struct run *run, const char *why);
// Lets the sources emit their last events. Call before the threads are freed ahead of the run.
void run_announce_closing(struct run *run);
void run_free(struct run *run);

// Counts something that the data lacks. The reason reads on from the count: "samples were lost".
Wire__Loss *run_note_loss(struct run *run, const char *reason, int64_t count);
