// What the driver's files share. Each driver_*.c implements one group of struct expsh_agent.
#pragma once

#include "base/strings.h"
#include "hostd/collect/driver.h"

struct driver {
	struct expsh_run public; // first, so that the collector's pointer is also the driver's
	const struct expsh_collector *collector;
	struct expsh_agent agent;
	char *name;
	char *program;
	struct strings params;
	driver_sink *sink;
	void *context;

	Wire__Wants *wants;	  // during start; NULL afterwards
	const Wire__Event *event; // during any other callback
	char *failure;		  // what the collector has passed to fail
	int metric_count;
};

static inline struct driver *driver_of(struct expsh_run *run)
{
	return (struct driver *)run;
}

static inline void driver_send(struct driver *driver, const Wire__Message *message)
{
	driver->sink(driver->context, message);
}

// Each sets its own group of functions.
void driver_offer_events(struct expsh_agent *agent);
void driver_offer_hooks(struct expsh_agent *agent);
void driver_offer_data(struct expsh_agent *agent);
void driver_offer_reports(struct expsh_agent *agent);
