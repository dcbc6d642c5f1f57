// The srun command that runs sh on some nodes of a running job.
#pragma once

#include "base/strings.h"

// `job` is as for transport_connect. Returns the host on which to run srun, or NULL for this one.
const char *srun_login_host(const char *job);
// Adds the words of a command that starts a step with one task of sh on each of the nodes. With one
// node, bytes pass through as they are. With several, the nodes' output is mixed line by line.
void srun_add_command(struct strings *command, const char *job, const struct strings *nodes);
