// Authentication over libssh2: of the host by known_hosts, and of the user by a key.
// These functions block.
#pragma once

#include <libssh2.h>

#include "cli/fleet/transport/ssh_config.h"

// Limits one method to the algorithms in a list. Returns false if libssh2 has none of them.
bool ssh_trust_limit(LIBSSH2_SESSION *session, int method, const char *allowed);
// Call before the handshake. Reads known_hosts, and asks the server for a type of key that is
// there, which libssh2 would not do by itself. Returns NULL if the host has no key there, or if the
// file holds something that only ssh understands.
LIBSSH2_KNOWNHOSTS *ssh_trust_prepare(LIBSSH2_SESSION *session, const struct ssh_config *config);
// Call after the handshake. Returns whether the host has shown a known key.
bool ssh_trust_host(LIBSSH2_SESSION *session, const struct ssh_config *config,
		    LIBSSH2_KNOWNHOSTS *known);
// Call after ssh_trust_host. Returns false if CheckHostIP is on, and known_hosts has only other
// keys for the address that the socket is connected to.
bool ssh_trust_address(LIBSSH2_SESSION *session, const struct ssh_config *config,
		       LIBSSH2_KNOWNHOSTS *known, int socket);
// Tries ssh-agent's keys, and then the key files that have no passphrase.
bool ssh_trust_log_in(LIBSSH2_SESSION *session, const struct ssh_config *config);
