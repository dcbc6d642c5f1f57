// setLane: a lane of the trace timeline.
#include "cli/actions/saved_views.h"
#include "cli/experiment/experiment.h"
#include "cli/experiment/workspace.h"
#include "collectors/builtin.h"
#include "db/query/filter.h"
#include "db/record.h"

static struct error *run(struct invocation *call)
{
	struct experiment *experiment = call->experiment;
	if (!call->rest.text)
		return error_new("setLane needs a condition\n  For example: %s",
				 call->command->example);
	const struct type *trace;
	TRY(types_find(&experiment->workspace->types, builtin_default(USE_LANES), &trace));
	struct query query = { .collector = trace->model, .grouping.singly = true };
	struct error *err = filter_parse(call->rest.text, &query, &query.filter);
	filter_free(query.filter);
	if (err) {
		err->column += (int)call->rest.offset;
		return err;
	}

	TRY(saved_views_claim(experiment));
	record_lane(experiment->store, call->options[(size_t)*OPTION_NAME].text ?: "",
		    call->rest.text);
	cleanup_listing struct listing lanes = { 0 };
	TRY(saved_views_commit(experiment));
	TRY(experiment_list(experiment, catalog_lanes, &lanes));
	int64_t id = lanes.count ? lanes.items[lanes.count - 1].number[0] : 0;
	table_add_row(&call->table, json_pack("{sI}", "id", (json_int_t)id));
	call_say(call, "Lane #%jd defined", id);
	return NULL;
}

const struct command cmd_set_lane = {
	.name = "setLane",
	.position = 230,
	.usage = "[-x ID] [--name NAME] where EXPR",
	.summary = "add a lane to the timeline of trace events",
	.details = "The lane has the events that meet the condition, and each lasts until the "
		   "next. expView trace -v timeline shows the lanes. They are saved with the "
		   "experiment; with none, there is one for each class.",
	.example = "setLane --name cpu1 where class == SCHED && pcpu == 1",
	.takes = TAKES_EXPERIMENT,
	.options = OPTION_NAME,
	.keyword = "where",
	.run = run,
};
