// Runs a probe's program on the events of function hooks, and records its aggregations.
#pragma once

#include "hostd/collect/run.h"

extern const struct engine probing_engine;
