// A plugin's worker process, from the outside. The agent never trusts it and never waits long for
// it: one that crashes, hangs, floods or leaks is ended, with an error that says which.
#pragma once

#include "hostd/collect/driver.h"

struct worker;

struct error *worker_describe(const Wire__Plugin *plugin, Wire__Description **ret);
// The reply has the description and the wants, both checked.
struct error *worker_start(const Wire__Plugin *plugin, const Wire__Start *start, driver_sink *sink,
			   void *context, Wire__Reply **reply, struct worker **ret);
// False if the worker is too far behind to take it.
bool worker_deliver(struct worker *worker, const Wire__Event *event);
// Passes events and records on. With `wait`, gives the worker a moment to catch up.
struct error *worker_exchange(struct worker *worker, bool wait);
bool worker_is_busy(const struct worker *worker);
// The first thing that the plugin has printed, once; otherwise NULL.
char *worker_take_output(struct worker *worker);
// A healthy one gets to call the plugin's stop function first.
void worker_stop(struct worker *worker, bool is_healthy);
