// Collection that goes on without the shell.
#include "cli/experiment/unattended.h"

#include <strings.h>

#include "base/random.h"
#include "cli/experiment/workspace.h"
#include "cli/fleet/hostlist.h"

#define KIB INT64_C(1024)
#define DEFAULT_SPOOL_SIZE (256 * KIB * KIB)
#define SMALLEST_SPOOL (64 * KIB)
#define LARGEST_SPOOL (KIB * KIB * KIB * KIB)
#define LONGEST_DURATION (SECOND * 3600 * 24 * 366)

void unattended_init(struct unattended *unattended)
{
	unattended->wanted = (struct unattended_terms){ .spool_dir = xstrdup(""),
							.spool_size = DEFAULT_SPOOL_SIZE };
}

void unattended_clear(struct unattended *unattended)
{
	free(unattended->wanted.spool_dir);
	free(unattended->record.terms.spool_dir);
}

struct unattended_terms unattended_terms_copy(const struct unattended_terms *terms)
{
	struct unattended_terms copy = *terms;
	copy.spool_dir = xstrdup(terms->spool_dir);
	return copy;
}

void unattended_restore(struct experiment *experiment, struct unattended_state *state)
{
	struct unattended *unattended = &experiment->unattended;
	array_each(job, state->jobs, state->job_count)
		jobs_add_known(experiment, job);
	array_each(stream, state->streams, state->stream_count)
		streams_add_known(experiment, stream);
	state->job_count = 0;
	state->stream_count = 0;
	if (state->record.key) {
		unattended->record = state->record;
		state->record.terms.spool_dir = NULL;
		free(unattended->wanted.spool_dir);
		unattended->wanted = unattended_terms_copy(&unattended->record.terms);
		unattended->committed_collectors = experiment->collector_count;
		// The same programs go on being collected from, so these two hold still.
		if (state->record.hooks >= 0 && state->record.hooks <= WIRE__HOOKING__SOFTWARE)
			experiment->hooking.best = state->record.hooks;
		experiment->hooking.trusts_seccomp = state->record.trusts_seccomp;
	}
	unattended_state_clear(state);
}

struct error *unattended_set_duration(struct unattended_terms *terms, const char *value)
{
	int64_t duration = 0;
	if (strcasecmp(value, "off") != 0)
		TRY(error_wrap(duration_parse(value, SECOND, &duration), "unattended"));
	if (duration > LONGEST_DURATION)
		return error_new("unattended is at most a year");
	terms->duration = duration;
	return NULL;
}

struct error *unattended_set_spool_dir(struct unattended_terms *terms, const char *value)
{
	if (*value && *value != '/' && !starts_with(value, "~/"))
		return error_new(
			"spool_dir must begin with / or ~/, as it is a folder on the hosts");
	string_set(&terms->spool_dir, value);
	return NULL;
}

// Returns the bytes in a unit such as M, MB or MiB, which all mean the same; or 0.
static int64_t bytes_in(const char *unit)
{
	if (!*unit || !strcasecmp(unit, "B"))
		return 1;
	bool is_spelled_right =
		!unit[1] || !strcasecmp(unit + 1, "B") || !strcasecmp(unit + 1, "iB");
	int64_t bytes = KIB;
	for (const char *prefix = "KMGT"; *prefix; prefix++, bytes *= KIB)
		if (is_spelled_right && !strncasecmp(unit, prefix, 1))
			return bytes;
	return 0;
}

struct error *unattended_set_spool_size(struct unattended_terms *terms, const char *value)
{
	char *unit;
	double number = strtod(value, &unit);
	double size = number * (double)bytes_in(unit);
	if (!(size >= SMALLEST_SPOOL && size <= LARGEST_SPOOL))
		return error_new(
			"spool_size is a size from 64KiB to 1TiB, such as 256MiB, not '%s'", value);
	terms->spool_size = (int64_t)size;
	return NULL;
}

Wire__Attend unattended_describe_terms(const struct experiment *experiment)
{
	const struct unattended_record *record = &experiment->unattended.record;
	return *BODY(Attend, attend, .key = record->key, .duration = record->terms.duration,
		     .spool_dir = record->terms.spool_dir, .spool_size = record->terms.spool_size);
}

bool unattended_is_shared(const struct experiment *experiment)
{
	const struct unattended_record *record = &experiment->unattended.record;
	return record->key && *record->terms.spool_dir;
}

bool unattended_needs(const struct experiment *experiment, const struct experiment_node *node)
{
	if (node->job || jobs_need_login(experiment, node))
		return true;
	// The login host may yet show that the agents of a job that has ended have stopped.
	return streams_any_runs(node) && !jobs_are_ending(experiment);
}

static bool is_absent(const struct experiment_node *node)
{
	return node->link.stage != LINK_UP && streams_any_runs(node);
}

bool unattended_is_reconnecting(const struct experiment *experiment)
{
	if (!experiment->unattended.is_followed)
		return false;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if (is_absent(*node) && !(*node)->link.is_given_up)
			return true;
	return false;
}

// Returns the hosts whose agents may be collecting out of the shell's reach, or NULL.
static char *name_absent(const struct experiment *experiment)
{
	cleanup_strings struct strings names = { 0 };
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if (is_absent(*node))
			strings_add(&names, (*node)->name);
	return names.count ? hostlist_format(&names) : NULL;
}

void unattended_warn_of_unfetched(const struct experiment *experiment)
{
	const struct unattended *unattended = &experiment->unattended;
	if (!unattended->record.key)
		return;
	cleanup_free char *text = NULL;
	cleanup_free char *absent = name_absent(experiment);
	if (!unattended->is_followed)
		text = xstrdup(
			"this lacks what has been collected unattended\n  expEnable fetches it.");
	else if (absent)
		text = xasprintf(
			"this lacks the latest data of %s, which is out of reach\n  It waits "
			"in a spool. expEnable tries again at once.",
			absent);
	if (text)
		strings_add_once(&experiment->fleet->warnings, text);
}

bool unattended_goes_on(const struct experiment *experiment)
{
	if (!experiment->unattended.record.key)
		return false;
	cleanup_free char *absent = name_absent(experiment);
	return absent || jobs_are_open(experiment) || members_count(experiment, MEMBER_ATTACHED) ||
	       members_count_hosts(experiment, MEMBER_ATTACHED);
}

// Until the agents have said otherwise, what had collectors is taken to have them still.
static struct error *begin_following(struct experiment *experiment)
{
	const struct workspace *workspace = experiment->workspace;
	uint32_t wire_id = experiment->unattended.record.wire_id;
	array_each(other, workspace->experiments, workspace->experiment_count)
		if (*other != experiment && (*other)->wire_id == wire_id)
			return error_new("experiment %u is a copy of this one, and has its agents",
					 (*other)->id);
	experiment->wire_id = wire_id;
	experiment->unattended.is_followed = true;
	array_each(each, experiment->members.items, experiment->members.count) {
		struct member *member = *each;
		if (member->state == MEMBER_RELEASED && member->process.rules.count &&
		    streams_any_runs(member->node))
			members_set_state(experiment, member, MEMBER_LOST);
	}
	return NULL;
}

static void ask_logins(struct experiment *experiment)
{
	array_each(job, experiment->jobs.items, experiment->jobs.count) {
		struct experiment_node *login =
			experiment_get_node(experiment, (*job)->record.login);
		if (login->link.stage == LINK_UP)
			login->link.wants_fetch = true;
		else
			links_ask(login);
	}
}

// Connects in the foreground first, where ssh may ask for a passphrase.
static struct error *reach_absent(struct experiment *experiment)
{
	cleanup_strings struct strings names = { 0 };
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if (is_absent(*node) && !jobs_have_left(experiment, *node))
			strings_add(&names, (*node)->name);
	cleanup_error struct error *unreached = fleet_connect(experiment->fleet, &names);
	TRY(loop_check(experiment->fleet->loop));
	if (unreached)
		strings_add(&experiment->fleet->warnings, unreached->message);
	array_each(each, experiment->nodes.items, experiment->nodes.count) {
		struct experiment_node *node = *each;
		const struct host *host = fleet_get_host(experiment->fleet, node->name);
		if (is_absent(node) && (host->state == HOST_UP || jobs_have_left(experiment, node)))
			links_ask(node);
	}
	return links_settle(experiment);
}

struct error *unattended_catch_up(struct experiment *experiment)
{
	if (!experiment->unattended.record.key)
		return NULL;
	TRY(experiment_claim(experiment));
	if (!experiment->unattended.is_followed)
		TRY(begin_following(experiment));
	TRY(jobs_resume(experiment));
	ask_logins(experiment);
	TRY(links_settle(experiment));
	// A job that has left the queue wants one more fetch, if the last had begun before that.
	jobs_tick(experiment);
	TRY(links_settle(experiment));
	jobs_tick(experiment);
	TRY(reach_absent(experiment));
	return experiment_flush_all(experiment);
}

static struct error *dismiss(struct experiment *experiment, bool logins)
{
	cleanup_fanout struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	Wire__Dismiss *request = BODY(Dismiss, dismiss, .of_all_nodes = logins);
	array_each(each, experiment->nodes.items, experiment->nodes.count) {
		struct experiment_node *node = *each;
		if (node->link.stage == LINK_UP && jobs_is_login(experiment, node) == logins)
			fanout_send(fanout, node->host,
				    MESSAGE(DISMISS, dismiss, request,
					    .experiment = experiment->wire_id),
				    node);
	}
	return fanout_wait(fanout, "removing the spools");
}

static struct error *check_all_is_stored(const struct experiment *experiment)
{
	cleanup_free char *absent = name_absent(experiment);
	if (absent)
		return error_new(
			"unattended collection has not ended, as %s cannot be reached\n  An "
			"agent there ends by itself at its time. expDetach tries again.",
			absent);
	array_each(job, experiment->jobs.items, experiment->jobs.count) {
		const char *login = (*job)->record.login;
		const struct experiment_node *node = experiment_find_node(experiment, login);
		if (node && node->streams && node->link.stage != LINK_UP)
			return error_new("unattended collection has not ended, as %s cannot be "
					 "reached\n  expDetach tries again.",
					 login);
	}
	return NULL;
}

struct error *unattended_end(struct experiment *experiment)
{
	struct unattended *unattended = &experiment->unattended;
	if (!unattended->record.key)
		return NULL;
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->link.stage == LINK_UP && jobs_is_login(experiment, *node))
			(*node)->link.wants_fetch = true;
	TRY(links_settle(experiment));
	TRY(check_all_is_stored(experiment));
	TRY(experiment_gather(experiment, true));
	TRY(error_wrap(experiment_commit_surely(experiment), "the spools are kept"));

	// The logins go first, so that no agent which stands by takes the place of one that goes.
	TRY(dismiss(experiment, true));
	TRY(dismiss(experiment, false));
	links_reset(experiment);
	unattended_record_end(experiment->store);
	free(unattended->record.terms.spool_dir);
	unattended->record = (struct unattended_record){ 0 };
	unattended->wanted.duration = 0;
	unattended->is_followed = false;
	error_free(experiment_commit_surely(experiment));
	streams_drop_ids(experiment);
	return NULL;
}

struct error *unattended_commit_last(struct experiment *experiment)
{
	TRY(experiment_gather(experiment, false));
	TRY(experiment_commit_surely(experiment));
	links_confirm(experiment);
	return NULL;
}

static void warn_of_jobs(struct experiment *experiment)
{
	static const char *const wiped[] = { "/tmp/", "/var/tmp/", "/dev/shm/" };
	struct unattended *unattended = &experiment->unattended;
	if (unattended->has_warned_of_jobs || !jobs_are_open(experiment))
		return;
	cleanup_free char *folder = xasprintf("%s/", unattended->record.terms.spool_dir);
	bool is_local = !unattended_is_shared(experiment);
	array_each(place, wiped, LENGTH(wiped))
		is_local |= starts_with(folder, *place);
	if (is_local)
		strings_add(
			&experiment->fleet->warnings,
			"the spools are on the job's nodes, which are usually wiped and closed "
			"when "
			"it ends: what has not been fetched by then is lost\n  Name a folder that "
			"the nodes and the login host share, with spool_dir=DIR.");
	unattended->has_warned_of_jobs = true;
}

// Returns whether the agents must be told.
static bool take_wanted_terms(struct experiment *experiment)
{
	struct unattended *unattended = &experiment->unattended;
	struct unattended_record *record = &unattended->record;
	bool has_changed = !record->key || record->terms.duration != unattended->wanted.duration ||
			   record->terms.spool_size != unattended->wanted.spool_size;
	if (!record->key) {
		record->key = random_id();
		record->wire_id = experiment->wire_id;
		unattended->is_followed = true;
		unattended->has_warned_of_jobs = false;
	}
	free(record->terms.spool_dir);
	record->terms = unattended_terms_copy(&unattended->wanted);
	record->hooks = experiment->hooking.best;
	record->trusts_seccomp = experiment->hooking.trusts_seccomp;
	unattended_record(experiment->store, record);
	return has_changed;
}

struct error *unattended_apply(struct experiment *experiment)
{
	struct unattended *unattended = &experiment->unattended;
	int64_t duration = unattended->wanted.duration;
	const char *spool_dir = unattended->record.terms.spool_dir;
	if (unattended->record.key &&
	    (!duration || strcmp(spool_dir, unattended->wanted.spool_dir) != 0)) {
		TRY(unattended_end(experiment));
		unattended->wanted.duration = duration;
	}
	if (!duration)
		return NULL;
	if (!store_is_saved(experiment->store))
		return error_new(
			"unattended collection needs a saved experiment, for a later shell "
			"to open\n  Save it with expSave -f FILE, and then set unattended.");

	bool has_changed = take_wanted_terms(experiment);
	warn_of_jobs(experiment);
	array_each(collector, experiment->collectors, experiment->collector_count)
		record_collector(experiment->store, *collector);
	array_each(member, experiment->members.items, experiment->members.count)
		if ((*member)->changed)
			record_process(experiment->store, &(*member)->process);
	jobs_record(experiment);
	TRY(experiment_commit_surely(experiment));
	unattended->committed_collectors = experiment->collector_count;
	jobs_tell_all(experiment);

	array_each(job, experiment->jobs.items, experiment->jobs.count) {
		struct experiment_node *login =
			experiment_get_node(experiment, (*job)->record.login);
		if (jobs_need_login(experiment, login) && login->link.stage != LINK_UP)
			links_ask(login);
	}
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->host && has_changed)
			links_ask(*node);
	TRY(links_settle(experiment));
	TRY(experiment_commit_surely(experiment));
	links_confirm(experiment);
	// The shell may be killed as soon as it has replied, so the agents must have heard all
	// this.
	return experiment_await_hosts(experiment);
}
