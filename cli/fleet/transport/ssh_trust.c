// Authentication of hosts and users over libssh2.
#include "cli/fleet/transport/ssh_trust.h"

#include <netdb.h>

#include "base/buffer.h"

enum {
	PLAIN_NAME = LIBSSH2_KNOWNHOST_TYPE_PLAIN | LIBSSH2_KNOWNHOST_KEYENC_RAW
};

static const struct key_type {
	int mask;
	const char *algorithms[2];
} key_types[] = {
	{ LIBSSH2_KNOWNHOST_KEY_ED25519, { "ssh-ed25519" } },
	{ LIBSSH2_KNOWNHOST_KEY_ECDSA_256, { "ecdsa-sha2-nistp256" } },
	{ LIBSSH2_KNOWNHOST_KEY_ECDSA_384, { "ecdsa-sha2-nistp384" } },
	{ LIBSSH2_KNOWNHOST_KEY_ECDSA_521, { "ecdsa-sha2-nistp521" } },
	{ LIBSSH2_KNOWNHOST_KEY_SSHRSA, { "rsa-sha2-512", "rsa-sha2-256" } },
};

// Checks a key against known_hosts, under exactly the name that ssh would look for.
static int check(LIBSSH2_KNOWNHOSTS *known, const struct ssh_config *config, const char *key,
		 size_t size, int type)
{
	cleanup_free char *name = NULL;
	if (config->key_alias)
		name = xstrdup(config->key_alias);
	else if (!strcmp(config->port, "22"))
		name = xstrdup(config->hostname);
	else
		name = xasprintf("[%s]:%s", config->hostname, config->port);
	return libssh2_knownhost_check(known, name, key, size, PLAIN_NAME | type, NULL);
}

// A line that libssh2 cannot read is one key fewer to trust, but a revocation must not be missed.
static bool read_file(LIBSSH2_KNOWNHOSTS *known, const char *path)
{
	cleanup_fclose FILE *file = fopen(path, "re");
	cleanup_free char *line = NULL;
	for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
		if (strstr(line, "@revoked"))
			return false;
		libssh2_knownhost_readline(known, line, strlen(line),
					   LIBSSH2_KNOWNHOST_FILE_OPENSSH);
	}
	return true;
}

// A NULL list allows every algorithm.
static bool is_listed(const char *list, const char *algorithm)
{
	cleanup_free char *all = xasprintf(",%s,", list ?: algorithm);
	cleanup_free char *one = xasprintf(",%s,", algorithm);
	return strstr(all, one);
}

bool ssh_trust_limit(LIBSSH2_SESSION *session, int method, const char *allowed)
{
	// libssh2 1.10 mishandles names that it does not know. The "kex-strict-" and "ext-info-"
	// entries announce extensions, and must stay although no configuration lists them.
	const char **known;
	int count = libssh2_session_supported_algs(session, method, &known);
	if (count <= 0)
		return false;
	cleanup_buffer struct buffer both = { 0 };
	array_each(name, known, count)
		if (is_listed(allowed, *name) || starts_with(*name, "kex-strict-") ||
		    starts_with(*name, "ext-info-"))
			buffer_join(&both, ",", *name);
	libssh2_free(session, known);
	return both.size && !libssh2_session_method_pref(session, method, buffer_text(&both));
}

LIBSSH2_KNOWNHOSTS *ssh_trust_prepare(LIBSSH2_SESSION *session, const struct ssh_config *config)
{
	LIBSSH2_KNOWNHOSTS *known = libssh2_knownhost_init(session);
	if (!known)
		return NULL;
	bool understood = true;
	array_each(path, config->known_hosts.items, config->known_hosts.count)
		understood &= read_file(known, *path);
	// A made-up key mismatches just where a real one of that type is known.
	cleanup_buffer struct buffer wanted = { 0 };
	array_each(type, key_types, LENGTH(key_types))
		if (check(known, config, "?", 1, type->mask) == LIBSSH2_KNOWNHOST_CHECK_MISMATCH)
			array_each(algorithm, type->algorithms, LENGTH(type->algorithms))
				if (*algorithm && is_listed(config->host_key_types, *algorithm))
					buffer_join(&wanted, ",", *algorithm);
	if (understood && ssh_trust_limit(session, LIBSSH2_METHOD_HOSTKEY, buffer_text(&wanted)))
		return known;
	libssh2_knownhost_free(known);
	return NULL;
}

bool ssh_trust_host(LIBSSH2_SESSION *session, const struct ssh_config *config,
		    LIBSSH2_KNOWNHOSTS *known)
{
	size_t size;
	const char *key = libssh2_session_hostkey(session, &size, &(int){ 0 });
	return key && check(known, config, key, size, 0) == LIBSSH2_KNOWNHOST_CHECK_MATCH;
}

bool ssh_trust_address(LIBSSH2_SESSION *session, const struct ssh_config *config,
		       LIBSSH2_KNOWNHOSTS *known, int socket)
{
	if (!config->checks_address)
		return true;
	struct sockaddr_storage peer;
	socklen_t length = sizeof(peer);
	char address[NI_MAXHOST];
	if (getpeername(socket, (struct sockaddr *)&peer, &length) ||
	    getnameinfo((struct sockaddr *)&peer, length, address, sizeof(address), NULL, 0,
			NI_NUMERICHOST))
		return false;
	const struct ssh_config by_address = { .hostname = address, .port = config->port };
	size_t size;
	const char *key = libssh2_session_hostkey(session, &size, &(int){ 0 });
	return check(known, &by_address, key, size, 0) != LIBSSH2_KNOWNHOST_CHECK_MISMATCH;
}

static bool log_in_by_agent(LIBSSH2_SESSION *session, const struct ssh_config *config)
{
	LIBSSH2_AGENT *agent = libssh2_agent_init(session);
	if (!agent)
		return false;
	if (config->agent && strcmp(config->agent, "SSH_AUTH_SOCK") != 0)
		libssh2_agent_set_identity_path(agent, config->agent);
	bool is_in = false;
	if (!libssh2_agent_connect(agent) && !libssh2_agent_list_identities(agent))
		for (struct libssh2_agent_publickey *key = NULL;
		     !is_in && !libssh2_agent_get_identity(agent, &key, key);)
			is_in = !libssh2_agent_userauth(agent, config->user, key);
	libssh2_agent_free(agent);
	return is_in;
}

bool ssh_trust_log_in(LIBSSH2_SESSION *session, const struct ssh_config *config)
{
	if (!config->identities_only && log_in_by_agent(session, config))
		return true;
	array_each(path, config->identities.items, config->identities.count)
		if (!access(*path, R_OK) &&
		    !libssh2_userauth_publickey_fromfile(session, config->user, NULL, *path, ""))
			return true;
	return false;
}
