// The user's ssh configuration for a host, as ssh itself resolves it.
#pragma once

#include "base/error.h"
#include "base/strings.h"

struct ssh_config {
	bool has_ssh; // the ssh program is installed; without it, ssh's defaults are assumed
	bool needs_system_ssh; // a setting asks for something that libssh2 cannot do
	char *hostname, *port, *user, *key_alias;
	char *agent; // a socket's path, "none", or NULL for the usual one
	bool identities_only;
	bool checks_address; // CheckHostIP, which is on by default before OpenSSH 8.5
	int family;
	int64_t timeout;
	char *kex, *ciphers, *macs, *host_key_types;
	struct strings identities, known_hosts;
};

// host is an alias or [user@]name[:port]; an IPv6 address with a port is in brackets.
void ssh_add_destination(struct strings *command, const char *config_file, const char *host);
struct error *ssh_config_resolve(const char *config_file, const char *host, int cancel,
				 struct ssh_config *ret);
// Takes in the output of ssh -G.
void ssh_config_parse(char *text, struct ssh_config *ret);
void ssh_config_clear(struct ssh_config *config);
