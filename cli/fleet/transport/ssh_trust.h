// Who is who, over libssh2: the host by known_hosts, and the user by a key. These block.
#pragma once

#include <libssh2.h>

#include "cli/fleet/transport/ssh_config.h"

// Keeps to those algorithms of one kind that are in a list. False if libssh2 has none of them.
bool ssh_trust_limit(LIBSSH2_SESSION *session, int method, const char *allowed);
// Before the handshake: asks for a type of host key that known_hosts has, which libssh2 would not
// think of. NULL if it has none, or holds something that only ssh understands.
LIBSSH2_KNOWNHOSTS *ssh_trust_prepare(LIBSSH2_SESSION *session, const struct ssh_config *config);
// After it: whether the host has shown one of those keys.
bool ssh_trust_host(LIBSSH2_SESSION *session, const struct ssh_config *config,
		    LIBSSH2_KNOWNHOSTS *known);
// With ssh-agent's keys, and with key files that have no passphrase.
bool ssh_trust_log_in(LIBSSH2_SESSION *session, const struct ssh_config *config);
