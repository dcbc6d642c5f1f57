// Collectors that run inside hostd, since they need more than expsh/collector.h offers.
#pragma once

#include "hostd/collect/run.h"

// What such a collector, or hooks.c, knows of one thread.
struct cover {
	struct run *run;
	bool on;
	const char *mechanism; // where it is not the run's
	struct probe *probes;
	size_t probe_count;
};

// Only `start` must be set.
struct engine {
	const char *type;
	struct error *(*start)(struct run *run); // fills in the run's wants
	void (*deliver)(struct run *run, struct thread *thread, const Wire__Event *event);
	void (*on_switch)(struct cover *cover, const struct thread *thread);
	// Gives the time at which it is next needed. It may call run_fail.
	int64_t (*work)(struct run *run, bool exact);
	void (*stop)(struct run *run); // if it has a state
};

const struct engine *engine_find(const char *type);
void run_stop_engine(struct run *run);
struct cover *run_cover(struct run *run, struct thread *thread);
void run_report_coverage(struct cover *cover, struct thread *thread, int64_t time);
const char *run_thread_mechanism(struct source *source, struct thread *thread);
bool run_covers_all(const struct run *run);
const char *run_param(const struct run *run, const char *name);

#include "hostd/collect/delivery.h"
