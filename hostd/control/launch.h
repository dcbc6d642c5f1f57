// Starts a program under the tracer, held before its first instruction.
#pragma once

#include "hostd/control/tracer.h"

// Replies with the process, or with why it could not be started.
void launch_program(struct tracer *tracer, const Wire__Message *request);
