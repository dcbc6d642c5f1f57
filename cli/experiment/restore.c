// Opens a saved experiment, or converts one of Open|SpeedShop's.
#include "cli/experiment/workspace.h"
#include "collectors/builtin.h"
#include "db/openss/openss.h"
#include "db/schema.h"

struct loading {
	struct openss_import original;
	bool temporary;
	struct store *store;
	struct definition definition;
	struct unattended_state unattended;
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
	if (!err)
		err = unattended_load(loading->store, &loading->definition, &loading->unattended);
	if (err) {
		unattended_state_clear(&loading->unattended);
		error_free(store_close(loading->store, false));
		definition_clear(&loading->definition);
	}
	return err;
}

// Moves the hosts, processes and collectors into the experiment, and clears the definition.
static void take_definition(struct experiment *experiment, struct definition *definition)
{
	experiment->storage.restored = true;
	if (!experiment->settings.origin) // its shell was killed before the first commit
		experiment->settings.origin = fleet_now(experiment->fleet);
	array_each(name, definition->hosts.items, definition->hosts.count)
		nodes_add(&experiment->nodes, *name);
	array_each(process, definition->processes, definition->process_count)
		members_add_known(experiment, process,
				  process->ended ? MEMBER_ENDED : MEMBER_RELEASED);
	experiment->collectors = take_ptr(definition->collectors);
	experiment->collector_count = definition->collector_count;

	// New breakpoints and probes must not get the numbers of those in the file.
	struct workspace *workspace = experiment->workspace;
	workspace->last_breakpoint = MAX(workspace->last_breakpoint, definition->last_breakpoint);
	array_each(collector, experiment->collectors, experiment->collector_count)
		workspace->last_probe =
			MAX(workspace->last_probe, collector_probe_id(*collector) & ID_MAX);

	definition->process_count = 0;
	definition->collector_count = 0;
	definition_clear(definition);
}

struct error *experiment_restore(struct workspace *workspace, const char *path, bool temporary,
				 struct experiment **ret)
{
	struct fleet *fleet = workspace->fleet;
	const struct type *samples, *stacks;
	TRY(types_find(&workspace->types, builtin_default(USE_OPENSS_SAMPLES), &samples));
	TRY(types_find(&workspace->types, builtin_default(USE_OPENSS_STACKS), &stacks));
	struct loading loading = { .original = { .path = path,
						 .models = { samples->model, stacks->model },
						 .cancelled = &fleet->loop->cancelled },
				   .temporary = temporary };
	TRY(loop_work(fleet->loop, "reading the experiment", load, &loading));
	struct definition *definition = &loading.definition;
	array_each(collector, definition->collectors, definition->collector_count)
		if ((*collector)->lacks_kind)
			types_add_kind(&workspace->types, *collector);

	struct experiment *experiment =
		experiment_new(workspace, loading.store, &definition->settings);
	take_definition(experiment, definition);
	unattended_restore(experiment, &loading.unattended);
	*ret = experiment;
	return NULL;
}
