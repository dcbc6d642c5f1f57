// Calls one collector's code, and implements the functions that expsh/collector.h offers to it.
//
// A driver runs in the agent for a built-in collector, and in a worker process for a plugin. It
// therefore deals only in messages: events go in, and data and reports come out.
#pragma once

#include <expsh/collector.h>

#include "protocol/frame.h"

struct driver;

// Receives each message that the collector sends. The message is valid during the call.
typedef void driver_sink(void *context, const Wire__Message *message);

// Calls the collector's start function. The caller frees *wants, also on failure.
struct error *driver_start(const struct expsh_collector *collector, const Wire__Start *start,
			   driver_sink *sink, void *context, Wire__Wants **wants,
			   struct driver **ret);
// Calls the collector's callback for this kind of event, if it has one.
void driver_deliver(struct driver *driver, const Wire__Event *from);
// Calls the collector's stop function, which may still send data, and frees the driver.
void driver_stop(struct driver *driver);
