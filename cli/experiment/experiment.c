// An open experiment: its making and its end, its hosts, and the keeping of its file.
#include "cli/experiment/experiment.h"

#include "cli/experiment/breakpoints.h"
#include "cli/experiment/members.h"
#include "cli/experiment/runstate.h"
#include "cli/experiment/types.h"
#include "cli/fleet/hostlist.h"
#include "collectors/builtin.h"
#include "db/feed.h"
#include "db/openss/openss.h"
#include "db/schema.h"

#define COMMIT_INTERVAL (250 * MILLISECOND)
#define RETRY_INTERVAL (2 * SECOND)
#define CLOCK_INTERVAL (10 * SECOND)

struct commit {
	uv_work_t request;
	struct experiment *experiment;
	struct error *error;
};

static struct experiment *experiment_new(struct fleet *fleet, struct store *store,
					 const struct settings *settings)
{
	struct experiment *experiment =
		NEW(struct experiment, .id = ++fleet->last_experiment,
		    .wire_id = ++fleet->last_wire_id, .fleet = fleet, .store = store,
		    .settings = *settings, .next_commit = clock_now() + COMMIT_INTERVAL);
	array_push(fleet->experiments, fleet->experiment_count, experiment);
	return experiment;
}

static struct error *create_store(void *store)
{
	return store_create(store);
}

struct error *experiment_create(struct fleet *fleet, const struct settings *settings,
				struct experiment **ret)
{
	struct store *store;
	TRY(loop_work(fleet->loop, "creating the experiment's file", create_store, &store));
	*ret = experiment_new(fleet, store, settings);
	(*ret)->settings.origin = fleet_now(fleet);
	record_settings(store, &(*ret)->settings);
	return NULL;
}

static struct experiment_node *add_node(struct experiment *experiment, const char *name)
{
	struct experiment_node *node = NEW(struct experiment_node, .id = experiment->node_count + 1,
					   .name = xstrdup(name));
	array_push(experiment->nodes, experiment->node_count, node);
	HASH_ADD_STR(experiment->by_name, name, node);
	return node;
}

struct loading {
	struct openss_import original;
	bool temporary;
	struct store *store;
	struct definition definition;
};

static struct error *load(void *argument)
{
	struct loading *loading = argument;
	const char *path = loading->original.path;
	cleanup_error struct error *refusal = store_open(path, &loading->store);
	cleanup_free char *converted = NULL;
	if (refusal && schema_is_database(path))
		TRY(openss_import(&loading->original, &converted));
	if (refusal && !converted)
		return take_ptr(refusal);
	if (converted && loading->temporary)
		unlink(path);
	if (converted)
		TRY(store_open(converted, &loading->store));
	if (converted || loading->temporary)
		store_mark_temporary(loading->store);

	struct error *err = record_load(loading->store, &loading->definition);
	if (err) {
		error_free(store_close(loading->store, false));
		definition_clear(&loading->definition);
	}
	return err;
}

struct error *experiment_restore(struct fleet *fleet, const char *path, bool temporary,
				 struct experiment **ret)
{
	const struct type *samples, *stacks;
	TRY(types_find(fleet, builtin_default(USE_OPENSS_SAMPLES), &samples));
	TRY(types_find(fleet, builtin_default(USE_OPENSS_STACKS), &stacks));
	struct loading loading = { .original = { .path = path,
						 .models = { samples->model, stacks->model },
						 .cancelled = &fleet->loop->cancelled },
				   .temporary = temporary };
	TRY(loop_work(fleet->loop, "reading the experiment", load, &loading));
	struct definition *definition = &loading.definition;
	array_each(collector, definition->collectors, definition->collector_count)
		if ((*collector)->lacks_kind)
			types_add_kind(fleet, *collector);

	struct experiment *experiment = *ret =
		experiment_new(fleet, loading.store, &definition->settings);
	experiment->restored = true;
	if (!experiment->settings.origin) // its shell was killed before the first commit
		experiment->settings.origin = fleet_now(fleet);
	array_each(name, definition->hosts.items, definition->hosts.count)
		add_node(experiment, *name);
	array_each(process, definition->processes, definition->process_count)
		members_add_known(experiment, process,
				  process->ended ? MEMBER_ENDED : MEMBER_RELEASED);
	experiment->collectors = take_ptr(definition->collectors);
	experiment->collector_count = definition->collector_count;
	fleet->last_breakpoint = MAX(fleet->last_breakpoint, definition->last_breakpoint);
	array_each(collector, experiment->collectors, experiment->collector_count)
		fleet->last_probe = MAX(fleet->last_probe, collector_probe_id(*collector) & ID_MAX);
	definition->process_count = definition->collector_count = 0;
	definition_clear(definition);
	return NULL;
}

struct closing {
	struct store *store;
	bool discard;
	struct strings *notices;
};

static struct error *close_store(void *argument)
{
	const struct closing *closing = argument;
	return store_close_with_notices(closing->store, closing->discard, closing->notices);
}

static void warn_of_all(struct fleet *fleet, const struct strings *notices)
{
	array_each(notice, notices->items, notices->count)
		fleet_warn_now(fleet, "%s", *notice);
}

struct error *experiment_close(struct experiment *experiment, bool discard_unsaved)
{
	struct fleet *fleet = experiment->fleet;
	size_t index = 0;
	while (fleet->experiments[index] != experiment)
		index++;
	array_remove(fleet->experiments, fleet->experiment_count, index);
	runstate_clear(experiment);
	members_abandon_joins(experiment);
	fanout_free(experiment_broadcast(experiment, MESSAGE(FORGET, forget, EMPTY)));
	experiment->closing = true;
	while (experiment->commit || experiment->readers)
		loop_turn(fleet->loop, NEVER);
	cleanup_strings struct strings notices = { 0 };
	struct error *err =
		loop_work(fleet->loop, "closing the experiment", close_store,
			  &(struct closing){ experiment->store, discard_unsaved, &notices });
	warn_of_all(fleet, &notices);

	HASH_CLEAR(hh, experiment->by_name);
	array_each(node, experiment->nodes, experiment->node_count) {
		HASH_CLEAR(hh, (*node)->by_pid);
		free((*node)->name);
		strings_clear(&(*node)->sought);
		free(*node);
	}
	array_each(member, experiment->members, experiment->member_count)
		member_free(*member);
	array_each(collector, experiment->collectors, experiment->collector_count)
		collector_free(*collector);
	array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count)
		breakpoint_free(*breakpoint);
	array_each(feed, experiment->feeds, experiment->feed_count)
		feed_free(*feed);
	strings_clear(&experiment->debug_paths);
	strings_clear(&experiment->source_paths);
	free(experiment->copy_of);
	free(experiment->nodes);
	free(experiment->members);
	free(experiment->collectors);
	free(experiment->breakpoints);
	free(experiment->feeds);
	free(experiment);
	return err;
}

struct experiment *experiment_find(const struct fleet *fleet, uint32_t id)
{
	array_each(experiment, fleet->experiments, fleet->experiment_count)
		if ((*experiment)->id == id)
			return *experiment;
	return NULL;
}

static struct error *claim_store(void *store)
{
	return store_claim(store);
}

struct error *experiment_claim(struct experiment *experiment)
{
	if (!experiment->restored)
		return NULL;
	TRY(loop_work(experiment->fleet->loop, "opening the file", claim_store, experiment->store));
	experiment->restored = false;
	record_settings(experiment->store, &experiment->settings);
	array_each(node, experiment->nodes, experiment->node_count)
		record_silence(experiment->store, (*node)->id);
	return NULL;
}

static void do_commit(uv_work_t *request)
{
	struct commit *commit = (struct commit *)request;
	commit->error = store_commit(commit->experiment->store);
}

static const char *remedy_for(const struct error *unwritten)
{
	if (unwritten->code == EBUSY)
		return "End the other program";
	if (unwritten->code == ENOSPC || unwritten->code == EDQUOT)
		return "Make room";
	return "Remove the cause";
}

static void after_commit(uv_work_t *request, int status)
{
	(void)status;
	struct commit *commit = (struct commit *)request;
	struct experiment *experiment = commit->experiment;
	if (commit->error && !experiment->cannot_write)
		fleet_warn_now(experiment->fleet,
			       "%s\n  What was written is safe, and new data waits in memory. "
			       "%s, or move the experiment with expSave -f FILE.",
			       commit->error->message, remedy_for(commit->error));
	experiment->cannot_write = commit->error;
	experiment->next_commit = clock_now() + (commit->error ? RETRY_INTERVAL : COMMIT_INTERVAL);
	experiment->commit = NULL;
	error_free(commit->error);
	free(commit);
}

static void note_clock(struct experiment *experiment, struct experiment_node *node)
{
	const struct host *host = node->host;
	node->clock_recorded = host->offset;
	record_clock(experiment->store, node->id, host->offset.time - experiment->settings.origin,
		     host->offset.value + experiment->settings.origin, host->offset.worst);
}

static void note_clocks(struct experiment *experiment)
{
	array_each(node, experiment->nodes, experiment->node_count) {
		const struct host *host = (*node)->host;
		const struct offset *recorded = &(*node)->clock_recorded;
		if (host && (host->offset.time > recorded->time + CLOCK_INTERVAL ||
			     host->offset.worst > recorded->worst))
			note_clock(experiment, *node);
	}
}

void experiment_tick(struct experiment *experiment)
{
	runstate_tick(experiment);
	backpressure_review(experiment);
	cleanup_strings struct strings notices = { 0 };
	store_take_notices(experiment->store, &notices);
	warn_of_all(experiment->fleet, &notices);
	if (experiment->commit || clock_now() < experiment->next_commit ||
	    !store_is_pending(experiment->store))
		return;
	note_clocks(experiment);
	experiment->commit = NEW(struct commit, .experiment = experiment);
	uv_queue_work(&experiment->fleet->loop->uv, &experiment->commit->request, do_commit,
		      after_commit);
}

static struct error *commit_store(void *store)
{
	return store_commit(store);
}

static struct error *as_warning(struct fleet *fleet, struct error *err)
{
	if (!err || err->code == ECANCELED)
		return err;
	strings_addf(&fleet->warnings, "the latest data is missing: %s", err->message);
	error_free(err);
	return NULL;
}

struct error *experiment_commit(struct experiment *experiment)
{
	struct fleet *fleet = experiment->fleet;
	if (!store_is_pending(experiment->store))
		return NULL;
	note_clocks(experiment);
	return as_warning(fleet,
			  loop_work(fleet->loop, "writing", commit_store, experiment->store));
}

struct error *experiment_gather(struct experiment *experiment, bool kept_too)
{
	cleanup_fanout struct fanout *fanout = experiment_broadcast(
		experiment, MESSAGE(FLUSH, flush, BODY(Flush, flush, .kept_too = kept_too)));
	fanout->skips_silent = true;
	return as_warning(experiment->fleet, fanout_wait(fanout, "gathering data"));
}

struct error *experiment_flush(struct experiment *experiment)
{
	return experiment_gather(experiment, false) ?: experiment_commit(experiment);
}

struct error *experiment_flush_all(struct experiment *experiment)
{
	return experiment_gather(experiment, true) ?: experiment_commit(experiment);
}

struct reading {
	struct store *store;
	struct threads *threads;
	catalog_function *list;
	struct listing *listing;
};

static struct error *read_catalog(void *argument)
{
	const struct reading *reading = argument;
	return reading->list ? reading->list(reading->store, reading->listing)
			     : catalog_threads(reading->store, reading->threads);
}

struct error *experiment_threads(struct experiment *experiment, struct threads *ret)
{
	return loop_work(experiment->fleet->loop, "reading", read_catalog,
			 &(struct reading){ .store = experiment->store, .threads = ret });
}

struct error *experiment_list(struct experiment *experiment, catalog_function *list,
			      struct listing *ret)
{
	return loop_work(
		experiment->fleet->loop, "reading", read_catalog,
		&(struct reading){ .store = experiment->store, .list = list, .listing = ret });
}

bool experiment_has_unsaved_data(const struct experiment *experiment)
{
	return !store_is_saved(experiment->store) && experiment->collector_count &&
	       experiment->member_count;
}

const char *experiment_file(const struct experiment *experiment)
{
	return experiment->copy_of ?: store_path(experiment->store);
}

int64_t experiment_now(const struct experiment *experiment)
{
	return fleet_now(experiment->fleet) - experiment->settings.origin;
}

void experiment_note(struct experiment *experiment, const char *kind, const struct member *member,
		     const char *detail)
{
	record_event(experiment->store,
		     &(struct event){ .time = experiment_now(experiment),
				      .kind = kind,
				      .detail = detail,
				      .host = member ? member->node->id : 0,
				      .process = member ? member->process.id : 0 });
}

struct experiment_node *experiment_find_node(const struct experiment *experiment, const char *name)
{
	struct experiment_node *node;
	HASH_FIND_STR(experiment->by_name, name, node);
	return node;
}

struct experiment_node *experiment_get_node(struct experiment *experiment, const char *name)
{
	struct experiment_node *node = experiment_find_node(experiment, name);
	if (!node) {
		node = add_node(experiment, name);
		record_host(experiment->store, node->id, &(struct host_facts){ name, name, "", 0 });
	}
	return node;
}

static void take_connection(struct experiment *experiment, struct host *host)
{
	struct experiment_node *node =
		experiment_find_node(experiment, host->name) ?: add_node(experiment, host->name);
	if (node->host)
		return;
	node->host = host;
	node->texts = node->labels = node->frames = node->threads = node->metrics = 0;
	strings_clear(&node->sought);
	node->feed = feed_new(node->id);
	array_push(experiment->feeds, experiment->feed_count, node->feed);
	record_host(experiment->store, node->id,
		    &(struct host_facts){ host->name, host->hello->hostname, host->hello->kernel,
					  host->hello->cpus });
	note_clock(experiment, node);
	backpressure_tell_host(experiment, host);
}

static void take_connections(struct experiment *experiment, const struct strings *hosts)
{
	array_each(name, hosts->items, hosts->count) {
		struct host *host = fleet_find_host(experiment->fleet, *name);
		if (host->state == HOST_UP)
			take_connection(experiment, host);
	}
}

struct error *experiment_connect(struct experiment *experiment, const struct strings *hosts)
{
	struct error *err = fleet_connect(experiment->fleet, hosts);
	take_connections(experiment, hosts);
	return err;
}

struct error *experiment_reach(struct experiment *experiment, const struct strings *hosts)
{
	TRY(fleet_reach(experiment->fleet, hosts));
	take_connections(experiment, hosts);
	array_each(name, hosts->items, hosts->count) {
		const struct host *host = fleet_find_host(experiment->fleet, *name);
		if (host->state != HOST_UP && !experiment_find_node(experiment, *name))
			record_event(experiment->store,
				     &(struct event){ experiment_now(experiment), "unreached",
						      host->failure,
						      experiment_get_node(experiment, *name)->id,
						      .process = 0 });
	}
	return NULL;
}

struct fanout *experiment_broadcast(struct experiment *experiment, const Wire__Message *request)
{
	struct fanout *fanout = fanout_new(experiment->fleet);
	fanout->bears_losses = true;
	Wire__Message addressed = *request;
	addressed.experiment = experiment->wire_id;
	array_each(node, experiment->nodes, experiment->node_count)
		if ((*node)->host)
			fanout_send(fanout, (*node)->host, &addressed, *node);
	return fanout;
}
