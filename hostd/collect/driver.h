// The other side of expsh/collector.h: calls one collector's code, in the agent or in a worker.
#pragma once

#include <expsh/collector.h>

#include "protocol/frame.h"

struct driver;

typedef void driver_sink(void *context, const Wire__Record *record);

// *wants is the caller's to free, also on failure.
struct error *driver_start(const struct expsh_collector *collector, const Wire__Start *start,
			   driver_sink *sink, void *context, Wire__Wants **wants,
			   struct driver **ret);
void driver_deliver(struct driver *driver, const Wire__Event *from);
void driver_stop(struct driver *driver);
