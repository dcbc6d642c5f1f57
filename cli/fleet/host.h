// The connection to one host's agent: its messages, its heartbeat, and its clock.
#pragma once

#include "base/hash.h"
#include "base/idset.h"
#include "cli/fleet/fleet.h"
#include "cli/fleet/offset.h"
#include "cli/fleet/ranknames.h"
#include "protocol/frame.h"

enum host_state {
	HOST_DOWN,
	HOST_CONNECTING,
	HOST_GREETING, // its clock is being measured
	HOST_UP,
};

struct host {
	char *name; // as the user typed it
	struct fleet *fleet;
	enum host_state state;
	char *failure;	 // why it is down
	bool is_refused; // and not merely down: its name, key or login is at fault
	char *job;	 // through which Slurm can reach it, or NULL
	struct attempt *attempt;
	struct carrier *carrier;
	uv_pipe_t *pipe;
	struct buffer in;
	Wire__Hello *hello;
	struct idset plugins; // that it has been sent
	struct call *calls;   // that await a reply
	uint64_t last_call;

	struct rank_names ranks;

	struct offset offset;
	int64_t alive_at; // on the fleet's axis: when the agent sent the last that has come from it
	unsigned pongs;
	unsigned unanswered; // pings since anything was heard
	int64_t next_ping;
	bool leaving;
	UT_hash_handle hh;
};

struct host *host_new(struct fleet *fleet, const char *name);
void host_free(struct host *host);

// Starts to connect, if it is down.
void host_connect(struct host *host);
void host_cancel(struct host *host);
// Looks whether the connecting thread has finished.
void host_take_connection(struct host *host);
void host_tick(struct host *host);
// Nothing happens unless there is a connection.
void host_send(struct host *host, const Wire__Message *message);
// Drops the connection, upon which the agent lets the application go.
void host_lose(struct host *host, const char *why);
void host_say_goodbye(struct host *host);
bool host_is_leaving(const struct host *host);
// It has let several heartbeats go by.
bool host_is_silent(const struct host *host);
