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
	struct adopter *adopter; // NULL unless a job's tasks are to join by themselves
	pid_t *held_children;	 // launched or forked, and waiting for the shell's Configure
	size_t held_child_count;
	int64_t next_tick, next_drain, next_batch;
	struct session *next;
};

struct agent {
	struct channel shell, tracer;
	bool has_shell;
	int signals;   // a signalfd for the signals that end the agent
	int successor; // a connection to the agent that takes over the shell, or -1
	const struct control *control;
	struct namer *namer;
	struct facilities facilities;
	struct session *sessions;
	struct tracer_request *tracer_requests;
	uint64_t last_tracer_request;
	size_t postponed;     // requests that wait for the tracer's events
	struct draft *upload; // the file that the shell is sending, between its pieces
	struct stack_dump *stack_dumps;
	struct debugger *debugger; // NULL unless gdb runs
	const char *folder;	   // private to the user
	struct unattended *unattended;
	struct job_query *job_queries;

	// For an agent that a login host's agent has started in a job:
	const char *orders_folder; // NULL for any other
	bool stands_by;		   // it has yet to follow the orders
	int64_t next_standby;
	Wire__Message *orders; // as last read while standing by
	uint64_t orders_version;

	int64_t clock_offset;  // between this host's clock and the shell's
	int64_t heartbeat_due; // unless the shell has sent a Ping by then, the link counts as lost
	int64_t last_ping, silence; // when the last Ping came, and what it allowed
	int64_t next_link_review;
	int64_t tracer_heard; // when the tracer last showed that it works
	bool tracer_hangs;
	bool tracer_gave_up; // the tracer noticed the missing heartbeat before the agent did
};

// Serves the shell until it goes or falls silent, and after that for as long as collection is
// unattended. With `orders_folder` there is no shell at first. Closes control->fd, and waits for
// the tracer.
struct error *agent_run(const struct control *control, const char *folder,
			const char *orders_folder);
// Acts on a request as if a shell had sent it.
void agent_serve(struct agent *agent, const Wire__Message *message);
Wire__Hello *agent_describe_host(void);
// Gives the tracer its heartbeat, and notes whether it has read the last one.
void agent_ping_tracer(struct agent *agent);
// Call when the shell has gone: its requests get no replies, and those postponed are not served.
void agent_abandon_requests(struct agent *agent);

// Both answer the shell's request: the first at once, and the second after the data that is queued.
// They free the error. A NULL reply is an empty one, and with an id of 0 nothing is sent.
void agent_reply(struct agent *agent, uint64_t id, Wire__Reply *reply, struct error *err);
void agent_reply_after_data(struct agent *agent, uint64_t id, Wire__Reply *reply,
			    struct error *err);

// Something that the tracer has been asked, and what to do when it has answered.
struct tracer_request {
	uint64_t id;
	uint64_t for_request; // the id of the shell's request that waits for this one, or 0
	uint32_t experiment;
	pid_t pid, tid;
	Wire__Message *request; // a request of the shell that has been postponed, or NULL
	void (*done)(struct agent *agent, const struct tracer_request *tracer_request,
		     Wire__Reply *reply);
	struct tracer_request *prev, *next;
};

void agent_ask_tracer(struct agent *agent, const Wire__Message *message,
		      const struct tracer_request *tracer_request);
