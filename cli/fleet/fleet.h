// The fleet: the hosts that this shell is connected to.
// Nothing here prints. What the user should hear goes to the listener, or into the warnings.
#pragma once

#include "cli/common/loop.h"
#include "cli/common/text.h"
#include "cli/fleet/digest.h"
#include "cli/fleet/transport/transport.h"
#include "protocol/frame.h"

struct host;

struct listener {
	// The event is a JSON object with an "event" key. The text, if any, says it for people.
	// A line that only sums up earlier events for people comes with a NULL event.
	void (*on_event)(void *context, const json_t *event, const char *text, bool is_warning);
	void (*on_output)(void *context, bool is_error, const void *bytes, size_t size);
	void *context;
};

// How the fleet calls the layer above it. None of these may wait.
struct fleet_handlers {
	// An agent has sent a message that is no reply. The handler frees the message.
	void (*on_report)(void *context, struct host *host, Wire__Message *message);
	// A host that was up is down. Its pending requests fail after this returns.
	void (*on_host_lost)(void *context, struct host *host);
	// Called about twenty times a second.
	void (*on_tick)(void *context);
	void *context;
};

struct fleet {
	struct loop *loop;
	struct listener listener;
	struct fleet_handlers handlers;
	struct digest digest;
	struct transport transport;
	int64_t silence;	 // after which a host counts as lost, and lets the application go
	bool direct_input;	 // a program launched on this machine reads the shell's input
	bool direct_output;	 // and writes where the shell does
	struct strings warnings; // for the command under way
	int64_t replies_due;	 // if not 0, no wait for the hosts' replies lasts beyond this

	struct host *hosts; // by name

	int64_t epoch; // what fleet_now adds to clock_now
	uv_timer_t tick;
	uv_async_t connected;
};

#define DEFAULT_SILENCE (20 * SECOND)

void fleet_init(struct fleet *fleet);
// Says goodbye to every agent, and waits briefly for them to go. No host is reported as lost.
void fleet_disconnect(struct fleet *fleet);
// The same, for good.
void fleet_close(struct fleet *fleet);

// The time that all hosts' clocks are converted to: nanoseconds since 1970, but never jumping.
int64_t fleet_now(const struct fleet *fleet);
// Connects to the named hosts that are not connected, all at once.
struct error *fleet_connect(struct fleet *fleet, const struct strings *names);
// Like fleet_connect, but while any host is up and none refuses the login, those that are down are
// only a warning.
struct error *fleet_reach(struct fleet *fleet, const struct strings *names);
// Notes that the host runs part of this Slurm job, step or component (4711+1), so that srun can
// reach it. srun runs on the login host, or with NULL where it last did. Ignores a job of "".
void fleet_note_job(struct fleet *fleet, const char *name, const char *job, const char *login);
void fleet_forget_job(struct fleet *fleet, const char *name);
// Starts to connect, without waiting and without questions at the terminal.
void fleet_connect_in_background(struct fleet *fleet, const char *name);
// Finds the host, or adds one that is down.
struct host *fleet_get_host(struct fleet *fleet, const char *name);
struct host *fleet_find_host(const struct fleet *fleet, const char *name);

// Passes an event to the listener, and frees it.
void fleet_event(struct fleet *fleet, json_t *event, const char *text);
// Warns at once, and not with the reply of the command under way.
void fleet_warn_now(struct fleet *fleet, const char *format, ...) PRINTF(2, 3);
// Warns at once with the host's name, followed directly by the text.
void fleet_warn_of(struct fleet *fleet, const char *host, const char *text);
// Like fleet_event, but people see the text as a warning.
void fleet_warning_event(struct fleet *fleet, json_t *event, const char *text);
// Shows a summary of the events that the digest has held back.
void fleet_sum_up(struct fleet *fleet);
