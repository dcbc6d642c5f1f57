// A connection through libssh2, with sh running at its far end.
#pragma once

#include "cli/fleet/transport/carrier.h"
#include "cli/fleet/transport/ssh_config.h"

// The error's code is ENOTSUP where the system's ssh may do better, and ECONNRESET where the
// server dropped the connection and may take another.
struct error *ssh_session_open(const struct ssh_config *config, int cancel, struct carrier **ret);
