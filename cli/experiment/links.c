// Connections that are made in the background, and the reading of spools over them.
#include "cli/experiment/links.h"

#include "base/random.h"
#include "cli/experiment/experiment.h"
#include "cli/fleet/folded.h"

#define FIRST_BACKOFF (200 * MILLISECOND)
#define LONGEST_BACKOFF (30 * SECOND)
#define JOB_AGENT_PATIENCE (15 * SECOND)
#define JOB_AGENT_POLL (100 * MILLISECOND)
#define CONFIRMATION_INTERVAL SECOND
// How often a login host is asked for the spools of nodes that cannot be reached.
#define SHARED_FETCH_INTERVAL (10 * SECOND)

enum {
	ROOM_TO_FETCH = 16 << 20 // a fetch waits while more than this is queued for the file
};

static bool is_unattended(const struct experiment *experiment)
{
	return experiment->unattended.record.key;
}

static struct host *host_of(const struct experiment *experiment, const struct experiment_node *node)
{
	return fleet_get_host(experiment->fleet, node->name);
}

static void go_down(struct experiment_node *node)
{
	struct link *link = &node->link;
	if (link->request)
		fanout_free(take_ptr(link->request));
	link->stage = LINK_DOWN;
	link->is_asked = false;
	link->wants_fetch = false;
	link->backoff = MIN(MAX(2 * link->backoff, FIRST_BACKOFF), LONGEST_BACKOFF);
	link->next_try = clock_now() + link->backoff / 2 + random() % link->backoff;
}

void links_on_lost(struct experiment_node *node)
{
	if (node->link.stage == LINK_DOWN || node->link.stage == LINK_CONNECTING)
		return;
	node->link.was_lost |= node->link.stage == LINK_UP;
	go_down(node);
}

void links_reset(struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count) {
		struct link *link = &(*node)->link;
		if (link->request)
			fanout_free(link->request);
		free(link->refusal);
		*link = (struct link){ 0 };
	}
}

static void on_refusal(struct experiment *experiment, struct experiment_node *node, const char *why)
{
	if (experiment->unattended.is_settling) {
		string_set(&node->link.refusal, why);
	} else {
		cleanup_free char *text = xasprintf(": %s", why);
		fleet_warn_of(experiment->fleet, node->name, text);
	}
	node->link.is_given_up = true;
	go_down(node);
}

static void on_unreached(struct experiment *experiment, struct experiment_node *node)
{
	const struct host *host = host_of(experiment, node);
	bool is_of_ended_job = jobs_have_left(experiment, node);
	if (is_of_ended_job && unattended_is_shared(experiment)) {
		// The login host has given all that the node's spool has.
		streams_cut_short(experiment, node, NULL);
	} else if (node->link.is_asked && !is_unattended(experiment) && !experiment->is_changing) {
		cleanup_free char *text = xasprintf(" is left out: %s", host->failure);
		fleet_warn_of(experiment->fleet, node->name, text);
		nodes_record_unreached(experiment, node, host->failure);
	}
	node->link.is_given_up = host->is_refused || is_of_ended_job;
	go_down(node);
}

static void ask(struct experiment *experiment, struct experiment_node *node, Wire__Message *request,
		void (*then)(struct fanout *))
{
	request->experiment = experiment->wire_id;
	node->link.request = fanout_new(experiment->fleet);
	fanout_send(node->link.request, host_of(experiment, node), request, node);
	fanout_then(node->link.request, then, experiment);
}

// Frees the request, and returns its reply. Returns NULL, with the link down, if it has failed.
static Wire__Reply *take_reply(struct fanout *request, struct experiment_node **ret)
{
	struct experiment *experiment = request->context;
	struct experiment_node *node = request->calls[0]->subject;
	cleanup_message Wire__Reply *reply = take_ptr(request->calls[0]->reply);
	*ret = node;
	fanout_free(take_ptr(node->link.request));
	if (!reply) {
		go_down(node);
		return NULL;
	}
	if (*reply->error) {
		on_refusal(experiment, node, reply->error);
		return NULL;
	}
	return take_ptr(reply);
}

// Takes the members back that the agent still has, and tells it what is wanted of them now.
static void take_processes(struct experiment *experiment, struct experiment_node *node,
			   const Wire__Fetched *fetched)
{
	array_each(each, fetched->processes, fetched->n_processes) {
		const Wire__Configure *has = *each;
		struct member *member = members_find_latest(node, has->pid);
		if (!member || member->state == MEMBER_ATTACHED || member->state == MEMBER_ENDED)
			continue;
		members_set_state(experiment, member, MEMBER_ATTACHED);
		member->launched = has->launched;
		member->is_launcher = has->is_launcher;
		member->has_run = true;
		members_sync_in_background(experiment, member);
	}
}

static void come_up(struct experiment *experiment, struct experiment_node *node)
{
	struct link *link = &node->link;
	if (link->was_lost) {
		cleanup_free char *text = xasprintf("%s is back", node->name);
		fleet_event(experiment->fleet,
			    json_pack("{ss so}", "event", "host_back", "host",
				      text_to_json(node->name)),
			    text);
	}
	link->stage = is_unattended(experiment) ? LINK_UP : LINK_DOWN;
	link->is_asked = false;
	link->is_given_up = false;
	link->was_lost = false;
	link->backoff = 0;
	runstate_extend_to(experiment, node);
	jobs_tell_node(experiment, node);
}

static void finish_fetch(struct experiment *experiment, struct experiment_node *node,
			 const Wire__Fetched *fetched)
{
	node->link.fetched_as_of = node->link.fetch_began;
	node->link.fetch_began = 0;
	node->link.wants_fetch = false;
	if (node->link.stage == LINK_UP)
		return;
	struct host *host = host_of(experiment, node);
	struct stream *stream = streams_find(experiment, fetched->last->stream);
	if (!stream || stream->node != node || stream->state.sequence != fetched->last->sequence) {
		host_send(host, MESSAGE(FORGET, forget, EMPTY, .experiment = experiment->wire_id));
		on_refusal(
			experiment, node,
			"its agent's data does not go on from where this file ends\n  Either "
			"its spool was removed, and it will end in a few seconds; or another copy "
			"of the experiment has fetched from it.");
		return;
	}
	stream->state.is_running = true;
	stream->confirmed = 0;
	nodes_take_connection(experiment, host, stream);
	come_up(experiment, node);
	take_processes(experiment, node, fetched);
}

static void on_fetched(struct fanout *request)
{
	struct experiment *experiment = request->context;
	struct experiment_node *node;
	cleanup_message Wire__Reply *reply = take_reply(request, &node);
	if (!reply)
		return;
	const Wire__Fetched *fetched = reply->fetched;
	if (fetched && fetched->last)
		finish_fetch(experiment, node, fetched);
	else if (experiment->streams.admitted == node->link.admitted)
		on_refusal(experiment, node, "a spool has messages that are of no use");
}

static void add_position(Wire__Fetch *request, const struct stream *stream)
{
	uint64_t sequence = stream->is_broken ? INT64_MAX : stream->state.sequence;
	if (stream->state.id)
		array_push(request->positions, request->n_positions,
			   NEW_BODY(Position, position, .stream = stream->state.id,
				    .sequence = sequence));
}

static void fetch(struct experiment *experiment, struct experiment_node *node)
{
	if (store_backlog(experiment->store) > ROOM_TO_FETCH)
		return;
	cleanup_message Wire__Fetch *request =
		NEW_BODY(Fetch, fetch, .of_all_nodes = jobs_is_login(experiment, node));
	if (request->of_all_nodes)
		hash_each(stream, experiment->streams.by_id)
			add_position(request, stream);
	else
		for (const struct stream *each = node->streams; each; each = each->next_of_node)
			add_position(request, each);
	if (!node->link.fetch_began)
		node->link.fetch_began = clock_now();
	node->link.admitted = experiment->streams.admitted;
	ask(experiment, node, MESSAGE(FETCH, fetch, request), on_fetched);
}

static void on_attended(struct fanout *request)
{
	struct experiment *experiment = request->context;
	struct experiment_node *node;
	cleanup_message Wire__Reply *reply = take_reply(request, &node);
	if (!reply)
		return;
	if (reply->is_absent) {
		node->link.next_try = clock_now() + JOB_AGENT_POLL;
		return;
	}
	for (size_t i = 0; !node->link.has_warned && i < reply->n_warnings; i++) {
		cleanup_free char *text = xasprintf(": %s", reply->warnings[i]);
		fleet_warn_of(experiment->fleet, node->name, text);
	}
	node->link.has_warned = true;
	node->link.stage = LINK_FETCHING;
	node->link.fetch_began = 0;
	fetch(experiment, node);
}

static void attend(struct experiment *experiment, struct experiment_node *node)
{
	Wire__Attend terms = unattended_describe_terms(experiment);
	terms.node = node->name;
	// An agent that has collected so far without a spool goes on with the numbers that it has.
	bool continues = node->host && node->stream->state.counts.threads;
	if (continues && !node->stream->state.id)
		streams_set_id(experiment, node->stream, random_id());
	terms.stream = continues ? node->stream->state.id : random_id();
	// An agent that Slurm has started from the login host does not depend on this shell.
	terms.only_to_waiting = !continues && clock_now() < node->link.patient_until;
	host_expect_to_stay(host_of(experiment, node));
	ask(experiment, node, MESSAGE(ATTEND, attend, &terms), on_attended);
}

static void on_connected(struct experiment *experiment, struct experiment_node *node)
{
	if (!is_unattended(experiment)) {
		if (!node->host)
			nodes_take_connection(experiment, host_of(experiment, node), NULL);
		come_up(experiment, node);
		return;
	}
	node->link.stage = LINK_ATTENDING;
	node->link.next_try = 0;
	if (jobs_start_agent_on(experiment, node))
		node->link.patient_until = clock_now() + JOB_AGENT_PATIENCE;
}

static bool is_due(const struct experiment *experiment, const struct experiment_node *node)
{
	const struct link *link = &node->link;
	if (link->is_asked)
		return true;
	if (!experiment->unattended.is_followed || link->is_given_up ||
	    clock_now() < link->next_try)
		return false;
	return unattended_needs(experiment, node);
}

static void confirm(const struct experiment *experiment, struct experiment_node *node)
{
	struct stream *stream = node->stream;
	uint64_t stored = stream->stored;
	if (stored == stream->confirmed)
		return;
	stream->confirmed = stored;
	node->link.next_confirmation = clock_now() + CONFIRMATION_INTERVAL;
	host_send(node->host, MESSAGE(STORED, stored, stored, .experiment = experiment->wire_id));
}

void links_confirm(struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->link.stage == LINK_UP)
			confirm(experiment, *node);
}

static void keep_up(struct experiment *experiment, struct experiment_node *node)
{
	struct link *link = &node->link;
	if (clock_now() >= link->next_confirmation)
		confirm(experiment, node);
	if (clock_now() >= link->fetched_as_of + SHARED_FETCH_INTERVAL &&
	    jobs_is_login(experiment, node) && jobs_lack_a_node(experiment))
		link->wants_fetch = true;
	if (link->wants_fetch && !link->request)
		fetch(experiment, node);
}

static void advance(struct experiment *experiment, struct experiment_node *node)
{
	struct link *link = &node->link;
	if (link->stage == LINK_DOWN && is_due(experiment, node)) {
		link->stage = LINK_CONNECTING;
		fleet_connect_in_background(experiment->fleet, node->name);
	}
	if (link->stage == LINK_CONNECTING) {
		enum host_state state = host_of(experiment, node)->state;
		if (state == HOST_UP)
			on_connected(experiment, node);
		else if (state == HOST_DOWN)
			on_unreached(experiment, node);
	}
	if (link->stage == LINK_UP)
		keep_up(experiment, node);
	if (link->request)
		return;
	if (link->stage == LINK_ATTENDING && clock_now() >= link->next_try)
		attend(experiment, node);
	else if (link->stage == LINK_FETCHING)
		fetch(experiment, node);
}

void links_tick(struct experiment *experiment)
{
	for (size_t i = 0; i < experiment->nodes.count; i++)
		advance(experiment, experiment->nodes.items[i]);
}

void links_ask(struct experiment_node *node)
{
	struct link *link = &node->link;
	if (link->stage == LINK_UP) {
		if (link->request)
			fanout_free(take_ptr(link->request));
		link->stage = LINK_DOWN;
	}
	link->is_asked = true;
}

static const struct experiment_node *find_unsettled(const struct experiment *experiment)
{
	array_each(node, experiment->nodes.items, experiment->nodes.count)
		if ((*node)->link.is_asked || (*node)->link.wants_fetch)
			return *node;
	return NULL;
}

static struct error *await_tries(struct experiment *experiment)
{
	struct loop *loop = experiment->fleet->loop;
	for (;;) {
		links_tick(experiment);
		const struct experiment_node *node = find_unsettled(experiment);
		if (!node)
			return NULL;
		TRY(loop_check(loop));
		if (experiment->storage.cannot_write)
			return error_new(
				"spools cannot be fetched while the file cannot be written");
		bool is_fetching = node->link.stage >= LINK_FETCHING;
		loop_progress(loop, "%s %s", is_fetching ? "fetching from" : "connecting to",
			      node->name);
		loop_turn(loop, NEVER);
	}
}

struct error *links_settle(struct experiment *experiment)
{
	experiment->unattended.is_settling = true;
	struct error *err = await_tries(experiment);
	experiment->unattended.is_settling = false;
	struct folded refusals = { 0 };
	array_each(node, experiment->nodes.items, experiment->nodes.count) {
		cleanup_free char *refusal = take_ptr((*node)->link.refusal);
		if (refusal)
			folded_add(&refusals, (*node)->name, refusal);
	}
	return error_first(err, folded_error(&refusals));
}
