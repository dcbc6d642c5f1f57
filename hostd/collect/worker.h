// The agent's side of a plugin's worker process. The agent never trusts a worker and never waits
// long for it: one that crashes, hangs, floods or leaks is ended, with an error that says which.
#pragma once

#include "hostd/collect/driver.h"

// A worker is started with these descriptors: a socket to the agent, and the plugin's file.
enum {
	PLUGIN_CHANNEL = 3,
	PLUGIN_CODE = 4
};

struct worker;
struct worker_program;

struct error *worker_describe(const struct worker_program *program, const Wire__Plugin *plugin,
			      Wire__Description **ret);
// The reply has the description and the wants, both checked.
struct error *worker_start(const struct worker_program *program, const Wire__Plugin *plugin,
			   const Wire__Start *start, driver_sink *sink, void *context,
			   Wire__Reply **reply, struct worker **ret);
// Queues the event. Returns false if the worker is too far behind to take it.
bool worker_deliver(struct worker *worker, const Wire__Event *event);
// Sends the queued events, and passes the worker's messages to the sink.
// With `wait`, gives the worker a moment to catch up.
struct error *worker_exchange(struct worker *worker, bool wait);
bool worker_is_busy(const struct worker *worker);
// Returns the first line that the plugin has printed, once, for the caller to free. Otherwise NULL.
char *worker_take_output(struct worker *worker);
// Ends the worker and frees it. A healthy worker first gets to call the plugin's stop function.
void worker_stop(struct worker *worker, bool is_healthy);
