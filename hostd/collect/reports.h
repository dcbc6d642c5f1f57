// Takes the messages that a collector sends to the agent: its data, and its reports of failures,
// warnings, losses and the time to wake it. A plugin's worker may send anything at all, so each
// message is checked here, and the memory that messages can take is bounded.
#pragma once

#include "base/strings.h"
#include "protocol/frame.h"

struct reports {
	int64_t wake_at; // NEVER unless the collector waits for on_wake
	struct strings loss_reasons;
	int64_t minute;
	unsigned warnings_in_minute;
};

// A driver_sink, whose context is the run.
void reports_take(void *context, const Wire__Message *message);
void reports_clear(struct reports *reports);
