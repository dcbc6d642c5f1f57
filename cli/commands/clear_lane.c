// clearLane: remove lanes of the trace timeline.
#include "cli/actions/operands.h"
#include "cli/actions/saved_views.h"
#include "db/record.h"

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	cleanup_listing struct listing lanes = { 0 };
	cleanup_idset struct idset existing = { 0 };
	cleanup_idset struct idset ids = { 0 };
	TRY(experiment_list(experiment, catalog_lanes, &lanes));
	array_each(lane, lanes.items, lanes.count)
		idset_add(&existing, lane->number[0] & ID_MAX, lane->number[0] & ID_MAX);
	TRY(choose_numbers(call, "lane", &existing, &ids));
	TRY(saved_views_claim(experiment));
	array_each(lane, lanes.items, lanes.count)
		if (idset_contains(&ids, lane->number[0]))
			record_lane_gone(experiment->store, lane->number[0]);
	return saved_views_commit(experiment);
}

const struct command cmd_clear_lane = {
	.name = "clearLane",
	.position = 240,
	.usage = "[-x ID] N... | *",
	.summary = "remove lanes of the timeline",
	.example = "clearLane 1",
	.takes = TAKES_EXPERIMENT | TAKES_LIST,
	.most_operands = ANY_NUMBER,
	.run = run,
};
