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

struct error *experiment_close(struct experiment *experiment, bool discard_unsaved)
{
	remove_from_workspace(experiment);
	runstate_clear(experiment);
	members_abandon_joins(experiment);
	fanout_free(experiment_broadcast(experiment, MESSAGE(FORGET, forget, EMPTY)));
	struct error *err = storage_close(experiment, discard_unsaved);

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
