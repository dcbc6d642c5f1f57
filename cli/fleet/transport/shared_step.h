// One Slurm step that carries the connections to many nodes.
//
// A relay runs on each node (hostd/agent/relay.h). Each node gets a carrier of its own with sh at
// its far end, and a thread copies between those and srun. The step ends with its last carrier.
#pragma once

#include "cli/fleet/transport/bootstrap.h"

// Takes `srun`, also on failure, which must have a task of sh on each node. On success, each node
// has a carrier or an error. On failure, no node has a carrier.
struct error *shared_step_start(struct carrier *srun, struct step_node *nodes, size_t count,
				int cancel);
