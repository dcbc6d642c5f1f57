// The table of expStack -v waits.
#pragma once

#include "cli/views/snapshot.h"

// Programs get a row for each wait. People get one for each group of like waits.
void waits_fill(const struct snapshot *snapshot, struct table *table, struct strings *warnings);
