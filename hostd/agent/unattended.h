// Collection that goes on without a shell: an experiment's messages pass through a spool, and its
// session outlives the link.
#pragma once

#include "hostd/agent/agent.h"
#include "hostd/slurm/job_steps.h"
#include "hostd/spool/reader.h"
#include "hostd/spool/spool.h"

enum unattended_stage {
	UNATTENDED_FETCHING, // a shell attends, and has yet to catch up with the spool
	UNATTENDED_LIVE,     // it gets each message as it comes
	UNATTENDED_ALONE,
	UNATTENDED_STOPPING, // alone, and the last messages are on their way to the spool
	UNATTENDED_STOPPED,
};

// One experiment's unattended collection on this host.
struct unattended {
	uint32_t experiment;
	Wire__Attend *terms;
	enum unattended_stage stage;
	int64_t ends_at; // unless a shell attends by then
	int listener;	 // for a later shell's connection

	char *folder;
	struct spool *spool;
	struct spool_reader reader;
	// The stream goes on from batches that no spool has kept. It is of use to a later shell
	// only once the present one has stored those.
	bool builds_on_unspooled;
	int64_t predecessor_end; // by the real-time clock: when an earlier agent here last wrote

	struct job_steps job_steps; // on a job's login host
	uint64_t orders_version;    // on a job's node: of the orders last read, or 0
	int64_t next_look_at_orders;
	struct unattended *next;
};

// Returns NULL if the experiment's collection ends with the link.
struct unattended *unattended_find(const struct agent *agent, uint32_t experiment);
// Whether the experiment collects here with no shell to hear of it.
bool unattended_is_alone(const struct agent *agent, uint32_t experiment);

// The error's code is EADDRINUSE if another agent on this host has the collection.
struct error *unattended_begin(struct agent *agent, uint32_t experiment, const Wire__Attend *terms);
// Serves Attend, Fetch, Stored, Orders and Dismiss.
void unattended_serve(struct agent *agent, const Wire__Message *request);
// Call when an experiment's shell has gone. Collection goes on without breakpoints or a pause if it
// is unattended, and otherwise ends.
void unattended_leave(struct agent *agent, uint32_t experiment);

// Takes packed messages that the namer has finished, and passes each to the shell or a spool.
void unattended_route(struct agent *agent, struct buffer *messages);
// Does what is due, and returns the time at which more will be.
int64_t unattended_work(struct agent *agent);
// As the agent ends, call the first before the namer stops, and the second after.
void unattended_stop_all(struct agent *agent, const char *reason);
void unattended_close_all(struct agent *agent);
