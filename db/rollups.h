// Keeps an experiment's roll-ups in step with its records. Each connection that writes records has
// a builder for each of their collectors.
#pragma once

#include <stdatomic.h>

#include "db/rollup_builder.h"

// Returns the connection's builder for the collector, which is made on first use.
struct builder *rollups_builder(struct sql *sql, const struct collector *collector);
// Call at the end of a transaction. Builds some blocks, and returns whether more are due. Roll-ups
// are only a shortcut, so a failure to build them does not fail the transaction if that can be
// helped.
bool rollups_advance(struct sql *sql);
// Call after a transaction has failed.
void rollups_forget(struct sql *sql);
// Builds all blocks that are due, of all collectors, in transactions of its own. A file of format
// version 1 is left as it is.
struct error *rollups_complete(struct sql *sql, const atomic_bool *cancelled);
