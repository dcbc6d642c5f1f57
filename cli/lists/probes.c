// The lists of probes, with what they cost, and of the timeline's lanes and styles.
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/probe/program.h"
#include "cli/common/text.h"
#include "cli/experiment/collectors.h"
#include "cli/experiment/members.h"
#include "cli/lists/lists.h"
#include "cli/views/event_style.h"
#include "cli/views/rows.h"
#include "db/kinds.h"

struct costing {
	struct profile profile;
	json_t *row;
};

// The share of its time that the first thread of the result has spent in the probe, over the time
// that the probe was on that thread.
static double worst_percent(const struct query *query, const struct result *result,
			    const struct listing *coverage)
{
	if (!result->count)
		return 0;
	double covered_time = 0;
	array_each(item, coverage->items, coverage->count)
		if (item->number[0] == query->collector->id &&
		    item->number[1] == result->groups[0]->thread->id)
			covered_time += (double)item->number[3] - (double)item->number[2];
	if (covered_time <= 0)
		return 0;
	double seconds = collector_value(query->collector, result->groups[0]->values, query->order);
	return MIN(100 * SECOND * seconds / covered_time, 100);
}

static struct error *cost(void *argument)
{
	struct costing *job = argument;
	struct query *query = &job->profile.query;
	cleanup_result struct result result = { 0 };
	cleanup_listing struct listing coverage = { 0 };
	TRY(query_run(job->profile.scope.store, query, &result));
	TRY(catalog_coverage(job->profile.scope.store, &coverage));
	bool is_on = false;
	array_each(thread, result.threads.items, result.threads.count)
		is_on |= idset_contains(&thread->collectors, query->collector->id);
	json_int_t hits =
		(json_int_t)kinds_value(query->collector, result.totals, EXPSH_ROLE_WEIGHT);
	double seconds = collector_value(query->collector, result.totals, query->order);
	double percent = worst_percent(query, &result, &coverage);
	json_object_update_new(job->row, json_pack("{ss sI sf so}", "state", is_on ? "on" : "off",
						   "hits", hits, "cost", seconds, "cost_percent",
						   rows_percent(percent)));
	return NULL;
}

struct error *list_describe_probe(struct experiment *experiment, const struct collector *probe,
				  json_t *row)
{
	struct costing job = { .profile.query = { .collector = probe,
						  .order = kinds_field(probe, EXPSH_ROLE_DURATION),
						  .grouping.who = WHO_THREAD },
			       .row = row };
	struct error *err = profile_begin(&job.profile, experiment, &(struct targets){ 0 });
	if (!err)
		err = loop_work(experiment->fleet->loop, "summing", cost, &job);
	profile_clear(&job.profile);
	if (experiment->storage.restored)
		row_set_text(row, "state", "off");
	return err;
}

struct error *list_probes(struct invocation *call, struct experiment *experiment)
{
	array_each(probe, experiment->collectors, experiment->collector_count) {
		bool is_over = !members_count(experiment, MEMBER_ATTACHED);
		if (!collector_is_probe(*probe) ||
		    (!is_over && !collectors_is_wanted(experiment, *probe)))
			continue;
		json_t *row =
			json_pack("{sI so}", "id", (json_int_t)collector_probe_id(*probe),
				  "program", text_to_json(collector_param(*probe, "program")));
		table_add_row(&call->table, row);
		TRY(list_describe_probe(experiment, *probe, row));
	}
	return NULL;
}

struct error *list_lanes(struct invocation *call, struct experiment *experiment)
{
	cleanup_listing struct listing lanes = { 0 };
	TRY(experiment_list(experiment, catalog_lanes, &lanes));
	array_each(lane, lanes.items, lanes.count)
		table_add_row(&call->table,
			      json_pack("{sI so so}", "id", (json_int_t)lane->number[0], "name",
					text_to_json(lane->text[0]), "condition",
					text_to_json(lane->text[1])));
	return NULL;
}

struct error *list_styles(struct invocation *call, struct experiment *experiment)
{
	cleanup_listing struct listing styles = { 0 };
	TRY(experiment_list(experiment, catalog_styles, &styles));
	array_each(style, styles.items, styles.count) {
		const char *id = strchr(style->text[0], ':');
		cleanup_free char *class = xstrndup(style->text[0], strcspn(style->text[0], ":"));
		struct event_style resolved =
			event_style_find(&styles, class, id ? strtoll(id + 1, NULL, 10) : -1);
		cleanup_free char *settings = event_style_format(&resolved);
		table_add_row(&call->table,
			      json_pack("{so ss}", "kind", text_to_json(style->text[0]), "style",
					settings));
	}
	return NULL;
}
