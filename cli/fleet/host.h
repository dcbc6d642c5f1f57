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
	bool is_refused; // its name, key or login is at fault, so waiting would not help
	char *job;	 // the Slurm job through which srun can reach it, as JOB[@LOGIN]; or NULL
	struct attempt *attempt;
	struct carrier *carrier;
	uv_pipe_t *pipe;
	struct buffer in;
	Wire__Hello *hello;
	bool has_worker;      // it has been sent the program that runs plugins
	bool has_encoder;     // and the one that knows the names of perf events
	struct idset plugins; // the serials of the plugins that it has been sent
	struct call *calls;   // the requests that await a reply
	uint64_t last_call;

	struct rank_names ranks;

	struct offset offset;
	int64_t alive_at; // when the agent sent the last message that has arrived, by fleet_now
	unsigned pongs;
	unsigned unanswered; // pings since anything was heard
	int64_t next_ping;
	bool leaving;
	bool stays; // its agent goes on unattended, so its end is not waited for
	UT_hash_handle hh;
};

struct host *host_new(struct fleet *fleet, const char *name);
void host_free(struct host *host);

// Starts to connect, if it is down. In the background, nothing is asked at the terminal.
void host_connect(struct host *host, bool in_background);
void host_cancel(struct host *host);
// If the connecting thread has finished, takes over its connection or its error.
void host_take_connection(struct host *host);
void host_tick(struct host *host);
// Does nothing if the host is not connected.
void host_send(struct host *host, const Wire__Message *message);
ProtobufCBinaryData host_worker_program(const struct host *host);
ProtobufCBinaryData host_event_encoder(const struct host *host);
// Returns the number of its processor, as protocol/machines.h has it; or 0 before it is known.
unsigned host_machine(const struct host *host);
// Call before an Attend. The agent may outlive the connection, or hand it over to another agent.
void host_expect_to_stay(struct host *host);
// Whether the host calls itself by this name, apart from any user@ and domain.
bool host_has_hostname(const struct host *host, const char *name);
// Sends the program that runs plugins, unless the host has it already.
void host_send_worker(struct host *host);
// The same for the program that knows the names of perf events.
void host_send_event_encoder(struct host *host);
// Drops the connection, upon which the agent lets the application go.
void host_lose(struct host *host, const char *why);
// Closes the agent's input, upon which it lets the application go and exits.
void host_say_goodbye(struct host *host);
// After host_say_goodbye: drops what is left of the connection, so that a new one can be made.
void host_reset(struct host *host);
// After host_say_goodbye: whether the agent has yet to exit, and is still worth waiting for.
bool host_is_leaving(const struct host *host);
// Whether the host has left several pings unanswered.
bool host_is_silent(const struct host *host);
