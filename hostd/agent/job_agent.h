// An agent on a job's node follows the orders that the login host's agent has written. One that
// Slurm has started has no shell at first, and stands by for as long as another agent has its node.
#pragma once

#include "hostd/agent/unattended.h"

// Makes the private folder that a shell's bootstrap would have chosen, and returns its path.
struct error *job_agent_make_folder(char **ret);
// Begins to collect unless another agent does. Clears agent->stands_by if it has begun, or if the
// orders are gone. Lowers `wake` to when it will try again.
struct error *job_agent_stand_by(struct agent *agent, int64_t *wake);
// While no shell attends, takes up orders that have changed, and stops adopting when they are gone.
void job_agent_review_orders(struct agent *agent, struct unattended *unattended);
// Whether this agent was started for orders that are now gone.
bool job_agent_is_called_off(const struct agent *agent, const struct unattended *unattended);
