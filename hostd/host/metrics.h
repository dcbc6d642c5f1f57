// The metrics collector: a host's figures, from /proc.
#pragma once

#include "hostd/collect/run.h"

extern const struct engine metrics_engine;
