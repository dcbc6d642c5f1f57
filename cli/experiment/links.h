// Connections that are made in the background: to a job's nodes as it starts, and under unattended
// collection to every host that is lost. There a host takes part only once its spool has been read.
#pragma once

#include "cli/fleet/fanout.h"

struct experiment;
struct experiment_node;

enum link_stage {
	LINK_DOWN,
	LINK_CONNECTING,
	LINK_ATTENDING,
	LINK_FETCHING,
	LINK_UP, // the agent has a spool, and the shell has all that was in it
};

struct link {
	enum link_stage stage;
	struct fanout *request; // that is under way, or NULL
	bool is_asked;		// one try is wanted now, whatever happened before
	bool is_given_up;	// no more tries are made unless they are asked for
	char *refusal;		// why the agent has turned the last try down, or NULL
	int64_t next_try, backoff;
	int64_t patient_until; // until then, an agent that Slurm is starting is waited for
	bool has_warned;       // of the agent's remarks on its spool
	bool was_lost;	       // the user has heard of its loss

	bool wants_fetch;      // of a login host that is up: other nodes' spools are to be read
	uint64_t admitted;     // how many messages had been news when the last Fetch was sent
	int64_t fetch_began;   // when the present or the last complete fetch did
	int64_t fetched_as_of; // when the last complete fetch began
	int64_t next_confirmation;
};

// Starts and advances connections, and confirms to the agents what has been stored.
void links_tick(struct experiment *experiment);
// Has one try made at once. A host that is up is told the terms again.
void links_ask(struct experiment_node *node);
// Waits until every try that was asked for has ended. Returns what agents have refused; hosts that
// cannot be reached are a warning.
struct error *links_settle(struct experiment *experiment);
// Tells the agents at once what has been stored.
void links_confirm(struct experiment *experiment);
// Call when the node's connection has gone.
void links_on_lost(struct experiment_node *node);
// Drops the requests under way, and takes every link for down. The connections stay.
void links_reset(struct experiment *experiment);
