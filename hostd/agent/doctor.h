// What works on this host, for expsh doctor. Each mechanism is tried on the agent itself, and no
// application is touched.
#pragma once

#include "hostd/collect/worker_program.h"
#include "protocol/frame.h"

void doctor_run(const struct worker_program *worker, Wire__Reply *reply);
