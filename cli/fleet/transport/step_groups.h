// Gathers the nodes of a job that need srun at about the same time, so that they share one step.
//
// Each node's connecting thread joins a group. The first one is its leader: it waits for the others
// to arrive, starts the step, and wakes them.
#pragma once

#include "cli/fleet/transport/shared_step.h"

struct step_groups {
	pthread_mutex_t lock;
	struct step_group *open; // those that a node can still join, as a list
	_Atomic size_t expected; // nodes that are trying SSH, and will join if that fails
};

// Starts a step on the nodes, and gives each a carrier or an error. A node that is left with
// neither needs a step of its own.
typedef void step_starter(void *context, struct step_node *nodes, size_t count);

// Joins the group of that name. `start` is called if this thread is the leader, and has company.
// Gives the node's carrier, with sh at its far end, or NULL if the node needs a step of its own.
struct error *step_groups_join(struct step_groups *groups, const char *name, const char *node,
			       int cancel, step_starter *start, void *context,
			       struct carrier **ret);
