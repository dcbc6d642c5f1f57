// An agent's batches: checked on arrival, then queued for the experiment's file.
#pragma once

#include "cli/experiment/experiment.h"

// Takes over the batch. An error means that it refers to things that the agent never sent.
struct error *ingest_batch(struct experiment *experiment, struct stream *stream,
			   Wire__Batch *batch);
// Takes over an importer's batch, which refers to no earlier batch and is not checked.
void ingest_import(struct experiment *experiment, Wire__Batch *batch);
