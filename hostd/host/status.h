// The status collector: the numbers that a user's command prints.
#pragma once

#include "hostd/collect/run.h"

extern const struct engine status_engine;
