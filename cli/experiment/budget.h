// Divides the rows that the writer is given in a second among an experiment's hosts. A host with
// more rows than its share holds them, and sums over a longer time: see hostd/collect/row_budget.h.
#pragma once

#include "base/idset.h"
#include "protocol/frame.h"

struct experiment;
struct experiment_node;

struct budget {
	uint32_t total; // rows a second for all hosts together; 0 for no limit
	int64_t reviewed_at;
	int64_t coarsest; // the longest time that a host has summed over, rounded up
	size_t excused;	  // bytes queued since the last commit that do not count as backlog
};

// One connected host's part of the budget.
struct host_budget {
	uint32_t share;	    // rows a second, as the host was last told
	size_t recent_rows; // that it has sent since the last review
	int64_t held_since; // by fleet_now: the host still has the sums since then; or 0
	size_t held_rows;   // how many, as of its last batch
};

// Takes the total from $EXPSH_ROW_BUDGET.
struct error *budget_init(struct budget *budget);
// Once a second, gives the busy hosts what the quiet ones have left.
void budget_review(struct experiment *experiment);
// Call when a host joins the experiment.
void budget_tell_host(struct experiment *experiment, struct experiment_node *node);
// Notes what the host has sent and what it holds, and records how coarse the batch's rows are.
void budget_on_batch(struct experiment *experiment, struct experiment_node *node,
		     const Wire__Batch *batch);
// Whether a batch that takes `size` bytes in the writer's queue is left out of the backlog. All
// hosts send their names at the start of a job, and their held rows at its end. Such a burst passes
// by itself, and is no reason to drop data.
bool budget_excuses(struct budget *budget, const Wire__Batch *batch, size_t size);
// Whether some hosts hold rows, but so few that they could all be written in a moment.
bool budget_holds_few(const struct experiment *experiment);
// Returns a warning of how far the data of the hosts with these ids lags, or NULL if it does not.
// NULL for `hosts` means all.
char *budget_describe_lag(const struct experiment *experiment, const struct idset *hosts);
