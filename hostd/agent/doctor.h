// What works on this host, for expsh doctor. Each mechanism is tried on the agent itself, and no
// application is touched.
#pragma once

#include "protocol/frame.h"

void doctor_run(Wire__Reply *reply);
