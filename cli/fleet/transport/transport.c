// Gets an agent running on a host.
#include "cli/fleet/transport/transport.h"

#include <libssh2.h>

#include "cli/fleet/transport/bootstrap.h"
#include "cli/fleet/transport/srun.h"
#include "cli/fleet/transport/ssh_session.h"

#define FIRST_BACKOFF (50 * MILLISECOND)

enum {
	HANDSHAKES_AT_ONCE = 32,
	TRIES = 8
};

struct attempt {
	struct transport *transport;
	const char *host, *job;
	int cancel;
	bool is_in_background;
	const struct strings *srun; // on a login host: the command to start in place of the agent
	struct ssh_config config;
	bool needs_system_ssh;
};

void transport_init(struct transport *transport)
{
	libssh2_init(0);
	sem_init(&transport->handshakes, 0, HANDSHAKES_AT_ONCE);
	sem_init(&transport->step_starts, 0, HANDSHAKES_AT_ONCE);
	pthread_mutex_init(&transport->terminal, NULL);
	pthread_mutex_init(&transport->step_groups.lock, NULL);
}

static bool uses_sudo(const struct attempt *attempt)
{
	return attempt->transport->uses_sudo && strcmp(attempt->host, UNPRIVILEGED_LOCAL_HOST) != 0;
}

// Takes the carrier, which has sh at its far end, and gives it back if the start succeeds.
static struct error *start_far_end(const struct attempt *attempt, struct carrier *taken,
				   struct bootstrap how, struct carrier **ret)
{
	cleanup_carrier struct carrier *carrier = taken;
	how.uses_sudo = uses_sudo(attempt);
	if (attempt->srun)
		TRY(bootstrap_command(carrier, attempt->srun, how.is_patient, attempt->cancel));
	else
		TRY(bootstrap_agent(carrier, &how, attempt->cancel));
	*ret = take_ptr(carrier);
	return NULL;
}

static struct error *start_command(const struct attempt *attempt, struct strings *command,
				   enum spawn_mode mode, struct carrier **ret)
{
	const int *streams = mode == SPAWN_WITH_STREAMS ? attempt->transport->streams : NULL;
	strings_add(command, "sh");
	struct carrier *carrier = NULL;
	TRY(carrier_spawn(command, mode, streams, &carrier));
	// sudo closes the streams.
	struct bootstrap how = { .has_streams = streams && !uses_sudo(attempt),
				 .is_patient = mode == SPAWN_ON_TERMINAL };
	return start_far_end(attempt, carrier, how, ret);
}

// Replaces %h with the host, and %% with %.
static char *fill_in_host(const char *word, const char *host)
{
	struct buffer filled = { 0 };
	while (*word) {
		if (starts_with(word, "%h")) {
			buffer_append(&filled, host, strlen(host));
			word += 2;
		} else {
			buffer_append(&filled, word, 1);
			word += starts_with(word, "%%") ? 2 : 1;
		}
	}
	return buffer_take(&filled);
}

static struct error *run_launcher(const struct attempt *attempt, struct carrier **ret)
{
	const struct strings *launcher = &attempt->transport->launcher;
	if (attempt->host[0] == '-')
		return error_new("a launcher would take this name for an option");
	cleanup_strings struct strings command = { 0 };
	array_each(word, launcher->items, launcher->count)
		array_push(command.items, command.count, fill_in_host(*word, attempt->host));
	return start_command(attempt, &command, SPAWN_APART, ret);
}

static struct error *run_ssh(const struct attempt *attempt, bool on_terminal, struct carrier **ret)
{
	// The session is a pipe to sh, whatever the configuration would make of a login.
	static const char *const options[] = { "ssh",
					       "-T",
					       "-x",
					       "-a",
					       "-oClearAllForwardings=yes",
					       "-oRemoteCommand=none",
					       "-oPermitLocalCommand=no",
					       "-oLogLevel=ERROR" };
	cleanup_strings struct strings command = { 0 };
	array_each(option, options, LENGTH(options))
		strings_add(&command, *option);
	bool may_ask = on_terminal || getenv("SSH_ASKPASS_REQUIRE");
	if (!may_ask || attempt->is_in_background)
		strings_add(&command, "-oBatchMode=yes");
	ssh_add_destination(&command, attempt->transport->ssh_config, attempt->host);
	return start_command(attempt, &command, on_terminal ? SPAWN_ON_TERMINAL : SPAWN_APART, ret);
}

static struct error *try_once(struct attempt *attempt, struct carrier **ret)
{
	if (!attempt->needs_system_ssh) {
		struct carrier *carrier = NULL;
		struct error *err = ssh_session_open(&attempt->config, attempt->cancel, &carrier);
		if (!err)
			return start_far_end(attempt, carrier, (struct bootstrap){ 0 }, ret);
		if (err->code != ENOTSUP || !attempt->config.has_ssh)
			return err;
		error_free(err);
		attempt->needs_system_ssh = true;
	}
	return run_ssh(attempt, false, ret);
}

// sshd drops a connection before the handshake if too many are under way, or as a penalty.
static bool was_dropped(const struct error *err)
{
	static const char *const signs[] = { "_exchange_identification", "Connection closed by",
					     "Connection reset by", "Not allowed at this time" };
	array_each(sign, signs, LENGTH(signs))
		if (strstr(err->message, *sign))
			return true;
	return err->code == ECONNRESET;
}

static bool could_be_asked(const struct attempt *attempt, const struct error *err)
{
	const struct transport *transport = attempt->transport;
	if (attempt->is_in_background || *attempt->job)
		return false;
	if (strstr(err->message, "Permission denied ("))
		return transport->may_ask_secrets;
	return transport->may_ask_trust && strstr(err->message, "Host key verification failed") &&
	       !strstr(err->message, "HAS CHANGED");
}

// Runs ssh where it can ask for a passphrase or about a host key, for one host at a time.
static struct error *try_on_terminal(struct attempt *attempt, struct carrier **ret)
{
	struct transport *transport = attempt->transport;
	pthread_mutex_lock(&transport->terminal);
	transport->asking = true;
	struct error *err = carrier_pause(attempt->cancel, 0);
	if (!err)
		err = run_ssh(attempt, true, ret);
	transport->asking = false;
	pthread_mutex_unlock(&transport->terminal);
	return err;
}

static struct error *advise(struct error *err)
{
	const char *advice = NULL;
	if (strstr(err->message, "HAS CHANGED"))
		advice = "the host key has changed, and is refused\n  If the new key is right, "
			 "remove the old one with ssh-keygen -R.";
	else if (strstr(err->message, "Host key verification failed"))
		advice = "the host key is unknown: host key verification failed\n  Accept it at a "
			 "terminal, with expsh or ssh, or add it to known_hosts.";
	if (advice) {
		string_set(&err->message, advice);
	} else if (was_dropped(err)) {
		cleanup_free char *advised = xasprintf(
			"%s\n  Its sshd has too many logins under way (MaxStartups), or shuts this "
			"machine out for up to ten minutes after failed ones (PerSourcePenalties).",
			err->message);
		string_set(&err->message, advised);
	}
	return err;
}

static struct error *connect_by_ssh(struct attempt *attempt, struct carrier **ret)
{
	struct transport *transport = attempt->transport;
	// With a job, srun is another way in, so SSH is given up sooner.
	int most_tries = *attempt->job ? 2 : TRIES;
	int64_t backoff = FIRST_BACKOFF;
	for (int tries = 1;; tries++, backoff *= 2) {
		TEMP_FAILURE_RETRY(sem_wait(&transport->handshakes));
		struct error *err = carrier_pause(attempt->cancel, 0);
		if (!err && tries == 1)
			err = ssh_config_resolve(transport->ssh_config, attempt->host,
						 attempt->cancel, &attempt->config);
		attempt->needs_system_ssh |= attempt->config.needs_system_ssh;
		if (!err)
			err = try_once(attempt, ret);
		sem_post(&transport->handshakes);
		if (err && could_be_asked(attempt, err)) {
			error_free(err);
			err = try_on_terminal(attempt, ret);
		}
		if (!err)
			return NULL;
		if (!was_dropped(err) || tries == most_tries)
			return advise(err);
		error_free(err);
		TRY(carrier_pause(attempt->cancel, backoff / 2 + random() % backoff));
	}
}

static bool is_local(const char *host)
{
	return !strcmp(host, LOCAL_HOST) || !strcmp(host, UNPRIVILEGED_LOCAL_HOST);
}

static struct error *connect_directly(struct attempt *attempt, struct carrier **ret)
{
	cleanup_strings struct strings nothing = { 0 };
	if (is_local(attempt->host))
		return start_command(attempt, &nothing, SPAWN_WITH_STREAMS, ret);
	if (attempt->transport->launcher.count)
		return run_launcher(attempt, ret);
	struct error *err = connect_by_ssh(attempt, ret);
	ssh_config_clear(&attempt->config);
	return err;
}

// Starts a step of the attempt's job, from this machine or from the job's login host.
static struct error *start_srun(const struct attempt *attempt, const struct strings *nodes,
				struct carrier **ret)
{
	cleanup_strings struct strings command = { 0 };
	srun_add_command(&command, attempt->job, nodes);
	const char *login_host = srun_login_host(attempt->job);
	if (login_host) {
		struct attempt login = { .transport = attempt->transport,
					 .host = login_host,
					 .job = "",
					 .cancel = attempt->cancel,
					 .is_in_background = attempt->is_in_background,
					 .srun = &command };
		TRY(error_wrap(connect_directly(&login, ret), "login host %s", login_host));
	} else {
		TRY(carrier_spawn(&command, SPAWN_APART, NULL, ret));
	}
	(*ret)->is_srun = true;
	return NULL;
}

// If the step fails as a whole, as when Slurm rejects one of the nodes, each node is left to try a
// step of its own, which also shows whose fault it was.
static void start_shared_step(void *leader, struct step_node *nodes, size_t count)
{
	const struct attempt *attempt = leader;
	cleanup_strings struct strings names = { 0 };
	array_each(node, nodes, count)
		strings_add(&names, node->name);
	struct carrier *srun = NULL;
	cleanup_error struct error *err = start_srun(attempt, &names, &srun);
	if (!err)
		error_free(shared_step_start(srun, nodes, count, attempt->cancel));
	else if (err->code != ECANCELED)
		array_each(node, nodes, count)
			node->error = error_new("%s", err->message);
}

static struct error *start_own_step(const struct attempt *attempt, const char *node,
				    struct carrier **ret)
{
	TRY(carrier_pause(attempt->cancel, 0));
	cleanup_strings struct strings names = { 0 };
	strings_add(&names, node);
	struct carrier *srun = NULL;
	TRY(start_srun(attempt, &names, &srun));
	return start_far_end(attempt, srun, (struct bootstrap){ 0 }, ret);
}

// Starts the agent in a step of the host's Slurm job.
static struct error *run_in_job(struct attempt *attempt, struct carrier **ret)
{
	struct transport *transport = attempt->transport;
	const char *at = strrchr(attempt->host, '@');
	const char *node = at ? at + 1 : attempt->host;
	cleanup_free char *group =
		xasprintf("%s%s", attempt->job, attempt->is_in_background ? " in background" : "");
	struct carrier *shared = NULL;
	TRY(step_groups_join(&transport->step_groups, group, node, attempt->cancel,
			     start_shared_step, attempt, &shared));
	struct error *err;
	if (shared) {
		err = start_far_end(attempt, shared, (struct bootstrap){ 0 }, ret);
	} else {
		TEMP_FAILURE_RETRY(sem_wait(&transport->step_starts));
		err = start_own_step(attempt, node, ret);
		sem_post(&transport->step_starts);
	}
	if (err)
		return err;
	(*ret)->via = "srun";
	(*ret)->is_srun = true;
	return NULL;
}

static struct error *connect_somehow(struct attempt *attempt, struct carrier **ret)
{
	struct transport *transport = attempt->transport;
	if (srun_login_host(attempt->job) && !is_local(attempt->host))
		return error_wrap(run_in_job(attempt, ret), "through Slurm");
	if (!*attempt->job || is_local(attempt->host) || transport->launcher.count)
		return connect_directly(attempt, ret);
	transport->step_groups.expected++;
	cleanup_error struct error *err = connect_directly(attempt, ret);
	transport->step_groups.expected--;
	if (!err || err->code == ECANCELED)
		return take_ptr(err);
	return error_wrap(run_in_job(attempt, ret), "%.*s; and through Slurm",
			  (int)strcspn(err->message, "\n"), err->message);
}

struct error *transport_connect(struct transport *transport, const char *host, const char *job,
				int cancel, struct carrier **ret)
{
	struct attempt attempt = {
		.transport = transport, .host = host, .job = job, .cancel = cancel
	};
	return connect_somehow(&attempt, ret);
}

struct error *transport_connect_in_background(struct transport *transport, const char *host,
					      const char *job, int cancel, struct carrier **ret)
{
	struct attempt attempt = { .transport = transport,
				   .host = host,
				   .job = job,
				   .cancel = cancel,
				   .is_in_background = true };
	return connect_somehow(&attempt, ret);
}

bool transport_is_refusal(const struct error *err)
{
	static const char *const signs[] = { "resolve",	      "host key",	"Permission denied",
					     "cannot run ",   "found no place", "ssh: Bad",
					     "for an option", "through sudo" };
	array_each(sign, signs, LENGTH(signs))
		if (strstr(err->message, *sign))
			return true;
	return false;
}
