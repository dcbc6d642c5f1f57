// What the agent asks of the tracer, and when it gets its answers.
#pragma once

#include "hostd/control/tracer.h"

void requests_handle(struct tracer *tracer, const Wire__Message *message);
// Replies to the requests whose processes have settled.
void requests_answer(struct tracer *tracer);
bool requests_all_settled(const struct tracer *tracer);
// Pauses all of an experiment's processes on this host.
struct pause *requests_pause(struct tracer *tracer, uint32_t experiment);
bool requests_is_paused(const struct tracer *tracer, uint32_t experiment);
void requests_expire_pauses(struct tracer *tracer);
// Releases every process from every experiment, and drops all pauses and waiting requests.
void requests_drop_all(struct tracer *tracer);
