// A collector's description as a message, and the check that it makes sense.
#pragma once

#include <expsh/collector.h>

#include "protocol/frame.h"

// Fills in what may be left out: a view, and the count of readings that gauges need.
Wire__Description *describe_collector(const struct expsh_collector *collector);
struct error *describe_check(const Wire__Description *description);
