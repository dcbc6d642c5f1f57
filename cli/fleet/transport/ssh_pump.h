// Copies bytes between a carrier's socket and a libssh2 channel, in the carrier's thread.
#pragma once

#include <libssh2.h>

#include "cli/fleet/transport/carrier.h"

struct ssh_connection {
	int socket;
	LIBSSH2_SESSION *ssh;
	LIBSSH2_CHANNEL *channel;
};

// Returns when the remote command has ended, the connection has broken, or the carrier is aborted.
// Afterwards the connection can only be freed.
void ssh_pump_run(struct carrier *carrier, struct ssh_connection *connection);
