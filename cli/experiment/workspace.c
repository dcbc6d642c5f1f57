// The workspace: all that is open in one shell.
#include "cli/experiment/workspace.h"

#include "cli/experiment/reports.h"

static void on_report(void *workspace, struct host *host, Wire__Message *message)
{
	reports_handle(workspace, host, message);
}

static void on_host_lost(void *workspace, struct host *host)
{
	reports_host_lost(workspace, host);
}

static void on_tick(void *context)
{
	const struct workspace *workspace = context;
	array_each(experiment, workspace->experiments, workspace->experiment_count) {
		runstate_tick(*experiment);
		storage_tick(*experiment);
		jobs_tick(*experiment);
		links_tick(*experiment);
	}
}

void workspace_init(struct workspace *workspace, struct fleet *fleet)
{
	workspace->fleet = fleet;
	// An agent that collects unattended keeps its experiment's id from one shell to the next.
	workspace->last_wire_id = random();
	fleet->handlers = (struct fleet_handlers){
		.on_report = on_report,
		.on_host_lost = on_host_lost,
		.on_tick = on_tick,
		.context = workspace,
	};
	types_init(&workspace->types, fleet);
}

void workspace_clear(struct workspace *workspace)
{
	free(workspace->experiments);
	types_clear(&workspace->types);
}
