// The stacks that expStack has taken. Each snapshot has a JSON text about itself, and one for each
// of its processes; docs/format.md describes them.
#pragma once

#include "db/store.h"

// Queues one of the texts. A process of 0 stands for the snapshot itself.
void snapshots_record(struct store *store, int64_t time, uint32_t process, const char *content);
