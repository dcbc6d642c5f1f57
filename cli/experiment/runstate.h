// Whether an experiment's application runs: pausing it on all hosts, resuming it, and waiting.
#pragma once

#include "cli/experiment/members.h"

struct workspace;

enum stop_reason {
	STOP_NONE,
	STOP_PAUSED,
	STOP_BREAKPOINT
};

// A thread that has reached a breakpoint.
struct hit {
	const struct member *member;
	Wire__Hit *report;
};

struct runstate {
	enum stop_reason stop;
	struct fanout *pausing; // the requests to stop, until all hosts have replied
	struct error *pause_failure;
	int64_t paused_at; // by clock_now
	int64_t resumed;   // when the last pause ended, by experiment_now
	struct hit *hits;  // of the present stop
	size_t hit_count;
	size_t hits_announced;
};

// Refuses what would stop a thread, if this experiment or one that shares a process forbids that.
struct error *runstate_check_may_stop(const struct experiment *experiment, const char *what);

// Starts to pause all hosts, unless that has been done.
void runstate_begin_pause(struct experiment *experiment, enum stop_reason reason);
// Returns when they have all stopped. If one cannot, all run on.
struct error *runstate_pause(struct experiment *experiment);
struct error *runstate_resume(struct experiment *const *experiments, size_t count);
// Makes a host that is about to get a new member take part in the pause, if there is one.
void runstate_extend_to(struct experiment *experiment, struct experiment_node *node);
// Restarts the time limit of a pause, here and on the hosts. Call after max_pause has changed.
void runstate_renew(struct experiment *experiment);
// Call after members have left. Ends the pause if none is attached any more.
void runstate_review(struct experiment *experiment);
void runstate_tick(struct experiment *experiment);
// Ends a pause that has lasted for max_pause.
void runstate_expire(struct experiment *experiment);
// Pauses all hosts, and records and announces the hit. Takes over the report.
void runstate_on_hit(struct experiment *experiment, const struct member *member, Wire__Hit *report);
// Call after a command has replied. Announces the hits of a breakpoint that the command has set.
void runstate_after_command(struct experiment *experiment);
void runstate_clear(struct experiment *experiment);

// The experiment that holds this process paused, or NULL.
const struct experiment *runstate_holder(const struct workspace *workspace,
					 const struct member *member);
// "running", "paused", "exited", "detached", "lost", "restored", "empty", or "waiting" for a job's
// tasks.
const char *runstate_name(const struct experiment *experiment);
// Whether processes may yet join, or come back, without any command.
bool runstate_expects_processes(const struct experiment *experiment);
// Why there is nothing to wait for: "breakpoint", "paused", "exited" or "lost". Otherwise NULL.
const char *runstate_reason(const struct experiment *experiment);
json_t *runstate_describe_hit(const struct hit *hit);
