// An open experiment: its making and its end, and the events in its life.
#include "cli/experiment/experiment.h"

#include "cli/experiment/breakpoints.h"
#include "cli/experiment/workspace.h"

struct experiment *experiment_new(struct workspace *workspace, struct store *store,
				  const struct settings *settings)
{
	struct experiment *experiment =
		NEW(struct experiment, .id = ++workspace->last_experiment,
		    .wire_id = ++workspace->last_wire_id, .workspace = workspace,
		    .fleet = workspace->fleet, .store = store, .settings = *settings);
	error_free(hooking_defaults(&experiment->hooking)); // checked when the shell starts
	storage_init(&experiment->storage);
	unattended_init(&experiment->unattended);
	array_push(workspace->experiments, workspace->experiment_count, experiment);
	return experiment;
}

static struct error *create_store(void *store)
{
	return store_create(store);
}

struct error *experiment_create(struct workspace *workspace, const struct settings *settings,
				struct experiment **ret)
{
	struct store *store;
	TRY(loop_work(workspace->fleet->loop, "creating the experiment's file", create_store,
		      &store));
	struct experiment *experiment = experiment_new(workspace, store, settings);
	experiment->settings.origin = fleet_now(workspace->fleet);
	record_settings(store, &experiment->settings);
	*ret = experiment;
	return NULL;
}

static void remove_from_workspace(struct experiment *experiment)
{
	struct workspace *workspace = experiment->workspace;
	size_t index = 0;
	while (workspace->experiments[index] != experiment)
		index++;
	array_remove(workspace->experiments, workspace->experiment_count, index);
}

static void forget_on_hosts(const struct experiment *experiment)
{
	array_each(each, experiment->nodes.items, experiment->nodes.count) {
		const struct experiment_node *node = *each;
		bool has_spool = node->link.stage >= LINK_ATTENDING;
		if (!node->host && !has_spool)
			continue;
		struct host *host = fleet_get_host(experiment->fleet, node->name);
		host->stays |= has_spool;
		host_send(host, MESSAGE(FORGET, forget, EMPTY, .experiment = experiment->wire_id));
	}
}

struct error *experiment_close(struct experiment *experiment, bool discard_unsaved)
{
	remove_from_workspace(experiment);
	runstate_clear(experiment);
	members_abandon_joins(experiment);
	forget_on_hosts(experiment);
	links_reset(experiment);
	jobs_clear(&experiment->jobs);
	struct error *err = storage_close(experiment, discard_unsaved);

	streams_clear(&experiment->streams);
	unattended_clear(&experiment->unattended);
	nodes_clear(&experiment->nodes);
	array_each(member, experiment->members.items, experiment->members.count)
		member_free(*member);
	free(experiment->members.items);
	array_each(collector, experiment->collectors, experiment->collector_count)
		collector_free(*collector);
	free(experiment->collectors);
	array_each(breakpoint, experiment->breakpoints, experiment->breakpoint_count)
		breakpoint_free(*breakpoint);
	free(experiment->breakpoints);
	strings_clear(&experiment->debug_paths);
	strings_clear(&experiment->source_paths);
	free(experiment);
	return err;
}

struct experiment *experiment_find(const struct workspace *workspace, uint32_t id)
{
	array_each(experiment, workspace->experiments, workspace->experiment_count)
		if ((*experiment)->id == id)
			return *experiment;
	return NULL;
}

int64_t experiment_now(const struct experiment *experiment)
{
	return fleet_now(experiment->fleet) - experiment->settings.origin;
}

int64_t experiment_time_of(const struct experiment *experiment, int64_t time)
{
	int64_t origin = experiment->settings.origin;
	return MIN(MAX(time, origin) - origin, experiment_now(experiment));
}

void experiment_note(struct experiment *experiment, const char *kind, const struct member *member,
		     const char *detail)
{
	experiment_note_at(experiment, experiment_now(experiment), kind, member, detail);
}

void experiment_note_at(struct experiment *experiment, int64_t time, const char *kind,
			const struct member *member, const char *detail)
{
	record_event(experiment->store,
		     &(struct event){ .time = time,
				      .kind = kind,
				      .detail = detail,
				      .host = member ? member->node->id : 0,
				      .process = member ? member->process.id : 0 });
}
