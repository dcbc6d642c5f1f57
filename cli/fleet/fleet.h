// The fleet: the hosts that this shell is connected to, and the experiments that use them.
// Nothing here prints. What the user should hear goes to the listener, or into the warnings.
#pragma once

#include "cli/common/loop.h"
#include "cli/common/text.h"
#include "cli/fleet/digest.h"
#include "cli/fleet/transport/transport.h"

struct listener {
	// The event is a JSON object with an "event" key. The text, if any, says it for people.
	// One that only sums up others for them has no object.
	void (*on_event)(void *context, const json_t *event, const char *text, bool is_warning);
	void (*on_output)(void *context, bool is_error, const void *bytes, size_t size);
	void *context;
};

struct fleet {
	struct loop *loop;
	struct listener listener;
	struct digest digest;
	struct transport transport;
	int64_t silence;	 // after which a host counts as lost, and lets the application go
	bool direct_input;	 // a program launched on this machine reads the shell's input
	bool direct_output;	 // and writes where the shell does
	struct strings warnings; // for the command under way
	int64_t replies_due;	 // if not 0, no wait for the hosts' replies lasts beyond this

	struct host *hosts; // by name
	struct experiment **experiments;
	size_t experiment_count;
	struct type *types;
	size_t type_count;
	struct strings broken_plugins; // why each could not be loaded
	bool has_discovered;
	uint32_t last_experiment, last_wire_id, last_breakpoint, last_probe, last_plugin;

	int64_t epoch; // from clock_now to the axis
	uv_timer_t tick;
	uv_async_t connected;
};

#define DEFAULT_SILENCE (20 * SECOND)

void fleet_init(struct fleet *fleet);
// Says goodbye to every agent, and waits briefly for them to go.
void fleet_close(struct fleet *fleet);

// The axis that all hosts' times are put on: nanoseconds since 1970, but never jumping.
int64_t fleet_now(const struct fleet *fleet);
// Connects to those that are not connected, all at once.
struct error *fleet_connect(struct fleet *fleet, const struct strings *names);
// The same, but if any is up, those that are merely down are a warning.
struct error *fleet_reach(struct fleet *fleet, const struct strings *names);
// A host runs a part of this job, or of its step. "" says nothing.
void fleet_note_job(struct fleet *fleet, const char *name, const char *job);
struct host *fleet_find_host(const struct fleet *fleet, const char *name);

// Takes the event.
void fleet_event(struct fleet *fleet, json_t *event, const char *text);
void fleet_warn_now(struct fleet *fleet, const char *format, ...) PRINTF(2, 3);
// The host's name, and then the text.
void fleet_warn_of(struct fleet *fleet, const char *host, const char *text);
// Takes the event.
void fleet_warning_event(struct fleet *fleet, json_t *event, const char *text);
// Tells what has been held back of bursts of events.
void fleet_sum_up(struct fleet *fleet);
