// The agent: expsh's presence on one host. It speaks with the shell over its standard input and
// output, runs the collectors, and has the tracer do whatever needs ptrace.
#pragma once

#include "base/file.h"
#include "hostd/collect/namer.h"
#include "hostd/collect/process.h"
#include "hostd/control/control.h"

// One experiment's part on this host.
struct session {
	uint32_t experiment;
	struct journal journal;
	struct process *processes;
	struct output *outputs;
	int64_t next_tick, next_drain, next_batch;
	struct session *next;
};

struct agent {
	struct channel shell, tracer;
	const struct control *control;
	struct namer *namer;
	struct facilities facilities;
	struct session *sessions;
	struct tracer_request *tracer_requests;
	uint64_t last_tracer_request;
	size_t postponed; // requests that wait for the tracer's events
	struct draft *upload;
	struct survey *surveys;
	const char *folder; // private to the user

	int64_t clock_offset;
	int64_t heartbeat_due;
	int64_t tracer_heard;
	bool tracer_hangs;
	bool tracer_gave_up; // it missed the heartbeat first
};

// Serves the shell until it goes or falls silent.
struct error *agent_run(const struct control *control, const char *folder);

// A reply that overtakes the data, and one that follows it. Both take the error, and a NULL reply
// is an empty one.
void agent_reply(struct agent *agent, uint64_t id, Wire__Reply *reply, struct error *err);
void agent_reply_after_data(struct agent *agent, uint64_t id, Wire__Reply *reply,
			    struct error *err);

// Something that the tracer has been asked, and what to do when it has answered.
struct tracer_request {
	uint64_t id, for_request;
	uint32_t experiment;
	pid_t pid, tid;
	Wire__Message *request; // a postponed one
	void (*done)(struct agent *agent, const struct tracer_request *tracer_request,
		     Wire__Reply *reply);
	struct tracer_request *prev, *next;
};

void agent_ask_tracer(struct agent *agent, const Wire__Message *message,
		      const struct tracer_request *tracer_request);
