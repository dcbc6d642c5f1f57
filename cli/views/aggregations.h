// Probes' aggregations, merged across hosts, and drawn as DTrace draws them.
#pragma once

#include "cli/views/profile.h"

struct error *aggregations_fill(struct profile *profile, struct table *table);
