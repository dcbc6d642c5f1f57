// The user's ssh configuration for a host.
#include "cli/fleet/transport/ssh_config.h"

#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>

#include "base/idset.h"
#include "cli/fleet/transport/carrier.h"

#define DEFAULT_TIMEOUT (15 * SECOND)

// Settings that libssh2 has nothing for, unless they have the value here.
static const struct {
	const char *key, *harmless;
} foreign[] = {
	{ "proxyjump", "none" },
	{ "proxycommand", "none" },
	{ "controlpath", "none" },
	{ "certificatefile", "none" },
	{ "pkcs11provider", "none" },
	{ "bindaddress", "" },
	{ "bindinterface", "" },
	{ "revokedhostkeys", "none" },
	{ "knownhostscommand", "none" },
	{ "setenv", "" },
	{ "canonicalizehostname", "no" },
	{ "pubkeyauthentication", "yes" },
	{ "gssapidelegatecredentials", "no" },
	{ "rekeylimit", "0 0" },
};

// ssh -G prints some switches as yes and no, and others as true and false. Which are which
// depends on its version.
static const char *as_yes_or_no(const char *value)
{
	if (!strcmp(value, "true"))
		return "yes";
	if (!strcmp(value, "false"))
		return "no";
	return value;
}

// Splits [user@]name[:port], where an IPv6 address may be in brackets. An absent part is NULL.
static void split_destination(const char *host, char **user, char **name, char **port)
{
	const char *at = strrchr(host, '@');
	const char *address = at ? at + 1 : host;
	*user = at ? xstrndup(host, at - host) : NULL;

	const char *colon = strrchr(address, ':');
	uint32_t number;
	bool has_port = colon && id_parse(colon + 1, &number);
	// The last group of an IPv6 address is no port.
	if (has_port && address[0] == '[')
		has_port = colon[-1] == ']';
	else if (has_port)
		has_port = strchr(address, ':') == colon;
	*port = has_port ? xstrdup(colon + 1) : NULL;

	size_t length = has_port ? (size_t)(colon - address) : strlen(address);
	if (length >= 2 && address[0] == '[' && address[length - 1] == ']')
		*name = xstrndup(address + 1, length - 2);
	else
		*name = xstrndup(address, length);
}

void ssh_add_destination(struct strings *command, const char *config_file, const char *host)
{
	cleanup_free char *user = NULL;
	cleanup_free char *name = NULL;
	cleanup_free char *port = NULL;
	split_destination(host, &user, &name, &port);
	if (config_file)
		strings_addf(command, "-F%s", config_file);
	if (user && *user)
		strings_addf(command, "-l%s", user);
	if (port)
		strings_addf(command, "-p%s", port);
	strings_add(command, "--");
	strings_add(command, name);
}

// ssh takes the home folder from the password file, whatever HOME says.
static void add_path(struct strings *paths, const char *path)
{
	struct passwd entry, *found = NULL;
	char room[BUFSIZ];
	getpwuid_r(getuid(), &entry, room, sizeof(room), &found);
	if (starts_with(path, "~/") && found)
		strings_addf(paths, "%s%s", found->pw_dir, path + 1);
	else
		strings_add(paths, path);
}

static int parse_family(const char *name)
{
	if (!strcmp(name, "inet"))
		return AF_INET;
	if (!strcmp(name, "inet6"))
		return AF_INET6;
	return AF_UNSPEC;
}

static void take_setting(struct ssh_config *config, const char *key, char *value)
{
	const struct {
		const char *key;
		char **value;
	} texts[] = {
		{ "hostname", &config->hostname },
		{ "port", &config->port },
		{ "user", &config->user },
		{ "hostkeyalias", &config->key_alias },
		{ "identityagent", &config->agent },
		{ "kexalgorithms", &config->kex },
		{ "ciphers", &config->ciphers },
		{ "macs", &config->macs },
		{ "hostkeyalgorithms", &config->host_key_types },
	};
	array_each(text, texts, LENGTH(texts))
		if (!strcmp(key, text->key))
			string_set(text->value, value);
	const char *choice = as_yes_or_no(value);
	array_each(setting, foreign, LENGTH(foreign))
		if (!strcmp(key, setting->key) && strcmp(choice, setting->harmless) != 0)
			config->needs_system_ssh = true;
	uint32_t seconds;
	if (!strcmp(key, "identityfile"))
		add_path(&config->identities, value);
	else if (!strcmp(key, "identitiesonly"))
		config->identities_only = !strcmp(choice, "yes");
	else if (!strcmp(key, "checkhostip"))
		config->checks_address = !strcmp(choice, "yes");
	else if (!strcmp(key, "addressfamily"))
		config->family = parse_family(value);
	else if (!strcmp(key, "connecttimeout") && id_parse(value, &seconds) && seconds)
		config->timeout = seconds * SECOND;
	else if (ends_with(key, "knownhostsfile"))
		while (value)
			add_path(&config->known_hosts, strsep(&value, " "));
}

void ssh_config_parse(char *text, struct ssh_config *ret)
{
	while (text) {
		char *line = strsep(&text, "\n");
		char *key = strsep(&line, " ");
		if (line)
			take_setting(ret, key, line);
	}
}

static void use_defaults(const char *host, struct ssh_config *ret)
{
	char defaults[] = "identityfile ~/.ssh/id_ed25519\nidentityfile "
			  "~/.ssh/id_ecdsa\nidentityfile ~/.ssh/id_rsa\n"
			  "userknownhostsfile ~/.ssh/known_hosts /etc/ssh/ssh_known_hosts\n";
	ssh_config_parse(defaults, ret);
	split_destination(host, &ret->user, &ret->hostname, &ret->port);
	if (!ret->user)
		ret->user = xstrdup(getenv("USER") ?: "root");
	if (!ret->port)
		ret->port = xstrdup("22");
}

struct error *ssh_config_resolve(const char *config_file, const char *host, int cancel,
				 struct ssh_config *ret)
{
	ret->timeout = DEFAULT_TIMEOUT;
	cleanup_strings struct strings command = { 0 };
	strings_add(&command, "ssh");
	strings_add(&command, "-GT");
	ssh_add_destination(&command, config_file, host);
	cleanup_carrier struct carrier *ssh = NULL;
	cleanup_error struct error *err = carrier_spawn(&command, SPAWN_APART, NULL, &ssh);
	if (err && (err->code != ENOENT || config_file))
		return take_ptr(err);
	if (err) {
		use_defaults(host, ret);
		return NULL;
	}

	cleanup_buffer struct buffer output = { 0 };
	int64_t deadline = clock_now() + 2 * DEFAULT_TIMEOUT;
	do
		TRY(error_wrap(carrier_await(ssh->fd, POLLIN, cancel, deadline), "ssh -G"));
	while (buffer_read(&output, ssh->fd) > 0);
	cleanup_free char *text = buffer_take(&output);
	ssh_config_parse(text, ret);
	ret->has_ssh = true;
	if (ret->hostname && ret->port && ret->user)
		return NULL;
	carrier_wait(ssh, deadline);
	cleanup_free char *words = carrier_last_words(ssh);
	return error_new("ssh: %s", words);
}

void ssh_config_clear(struct ssh_config *config)
{
	char *texts[] = { config->hostname,  config->port,  config->user,
			  config->key_alias, config->agent, config->kex,
			  config->ciphers,   config->macs,  config->host_key_types };
	array_each(text, texts, LENGTH(texts))
		free(*text);
	strings_clear(&config->identities);
	strings_clear(&config->known_hosts);
}
