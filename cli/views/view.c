// From a request to its table.
#include "cli/views/view.h"

#include <string.h>

#include "cli/views/aggregations.h"
#include "cli/views/changes.h"
#include "cli/views/charts.h"
#include "cli/views/lanes.h"
#include "cli/views/metrics.h"
#include "cli/views/overhead.h"
#include "cli/views/rows.h"
#include "cli/views/source.h"
#include "cli/views/timeline.h"
#include "cli/views/trees.h"

// With no -f, the source is that of the largest function that has any.
static struct error *choose_function(struct profile *profile)
{
	struct query query = profile->query;
	query.filter = NULL;
	query.grouping = (struct grouping){ .code = CODE_FUNCTION };
	cleanup_result struct result functions = { 0 }, lines = { 0 };
	TRY(query_run(profile->store, &query, &functions));
	query.grouping.code = CODE_STATEMENT;
	TRY(query_run(profile->store, &query, &lines));
	array_each(function, functions.groups, functions.count) {
		array_each(line, lines.groups, lines.count) {
			const struct code *code = (*line)->key.code;
			if (*code->file &&
			    !strcmp(code->function, (*function)->key.code->function)) {
				strings_add(&profile->query.functions, code->function);
				return NULL;
			}
		}
	}
	return error_new("%s has no data with source lines\n  They need a program that was built "
			 "with -g, or expSetParam debug_path=FOLDER.",
			 query.collector->name);
}

struct error *view_make(struct profile *profile, struct table *ret)
{
	ret->pages = true;
	if (profile->shape == SHAPE_TIMELINE)
		return timeline_fill(profile, ret);
	if (profile->shape == SHAPE_LANES)
		return lanes_fill(profile, ret) ?: profile_describe_clocks(profile, ret);
	if (profile->shape == SHAPE_CHANGES)
		return changes_fill(profile, ret);
	if (profile->shape >= SHAPE_CHARTS)
		return profile->shape < SHAPE_READINGS ? charts_fill(profile, ret)
						       : metrics_fill_singly(profile, ret);
	if (profile->shape == SHAPE_AGGREGATIONS)
		return aggregations_fill(profile, ret);
	if (profile->shape == SHAPE_SOURCE && !profile->query.functions.count)
		TRY(choose_function(profile));

	// What such a collector finds innermost is mostly a library's function, which has no lines.
	struct grouping *grouping = &profile->query.grouping;
	grouping->by_call_site = profile->is_for_people && profile->shape == SHAPE_ROWS &&
				 grouping->code == CODE_STATEMENT && !grouping->singly &&
				 !profile->query.collector->is_sampled;
	profile->query.for_tree =
		profile->shape >= SHAPE_CALLTREE && profile->shape <= SHAPE_BUTTERFLY;
	cleanup_result struct result result = { 0 };
	TRY(profile_run(profile, &result));
	profile_describe(profile, &result, ret);
	if (profile->shape == SHAPE_ROWS)
		rows_fill(profile, &result, ret);
	else if (profile->shape == SHAPE_SOURCE)
		source_fill(profile, &result, ret);
	else if (profile->shape == SHAPE_BUTTERFLY)
		trees_fill_butterfly(profile, &result, ret);
	else
		trees_fill(profile, &result, ret);
	TRY(grouping->singly ? profile_describe_clocks(profile, ret) : NULL);
	TRY(overhead_describe(profile, ret));
	return *profile->query.cancelled ? error_new("interrupted") : NULL;
}
