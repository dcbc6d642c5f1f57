// Turns a collector's description into a message, and checks that such a message makes sense.
#pragma once

#include <expsh/collector.h>

#include "protocol/frame.h"

// Adds a view if the collector describes none, and the field "readings" if it has a gauge.
Wire__Description *describe_collector(const struct expsh_collector *collector);
struct error *describe_check(const Wire__Description *description);
