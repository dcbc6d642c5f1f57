// -v time of metrics: a row for each step of time.
#include "base/clock.h"
#include "cli/common/text.h"
#include "cli/views/grouping.h"
#include "cli/views/series.h"

enum {
	MOST_COLUMNS = 10
};

// Returns when a step begins, in seconds.
static double time_of(const struct result *span, size_t step)
{
	return (double)(span->from + (int64_t)step * span->step) / SECOND;
}

// People get a column for each of the first metrics, and a line for each step and host.
static void show_steps(const struct profile *profile, const struct series_set *set,
		       struct table *table)
{
	cleanup_strings struct strings headings = { 0 };
	cleanup_strings struct strings hosts = { 0 };
	// The key of each shown metric's column. A blank in front sets it apart from "time" and
	// "host".
	cleanup_strings struct strings keys = { 0 };
	bool has_headlines = set->count && set->items->headline && !profile->readings.names;
	array_each(series, set->items, set->count) {
		cleanup_free char *heading = series_heading(profile, series);
		if (!strings_contain(&headings, heading) &&
		    (headings.count == MOST_COLUMNS || (has_headlines && !series->headline))) {
			table->footer = xstrdup("There are more metrics; choose with -m PREFIX.");
			break;
		}
		strings_add_once(&headings, heading);
		strings_add(&hosts, series->metric->host);
		strings_addf(&keys, " %s", heading);
	}
	strings_sort_unique(&hosts);
	table_add_columns(table, "@time host");
	array_each(heading, headings.items, headings.count) {
		cleanup_free char *key = xasprintf(" %s", *heading);
		table_add_column(table, key, COLUMN_NUMBER)->label = xstrdup(*heading);
	}
	for (size_t step = 0; step < set->span->step_count; step++) {
		cleanup_json json_t *lines = json_object();
		for (size_t i = 0; i < keys.count; i++) {
			const struct series *series = &set->items[i];
			const char *host = series->metric->host;
			if (!(series->steps[step].weight > 0))
				continue;
			if (!json_object_get(lines, host))
				json_object_set_new_nocheck(lines, host,
							    json_pack("{sf so}", "time",
								      time_of(set->span, step),
								      "host", text_to_json(host)));
			metrics_set_value(json_object_get(lines, host), keys.items[i],
					  series->metric->unit, mean_of(&series->steps[step]));
		}
		array_each(host, hosts.items, hosts.count)
			if (json_object_get(lines, *host))
				table_add_shown(table, json_incref(json_object_get(lines, *host)));
	}
}

static void add_steps(const struct profile *profile, const struct series_set *set,
		      struct table *table)
{
	const struct result *span = set->span;
	for (size_t step = 0; step < span->step_count && !*profile->query.cancelled; step++) {
		array_each(series, set->items, set->count) {
			if (!(series->steps[step].weight > 0))
				continue;
			json_t *row = json_pack("{sf}", "time", time_of(span, step));
			json_object_update_new(row, metrics_name(profile, series->metric));
			json_object_set_new(row, "value", json_real(mean_of(&series->steps[step])));
			table_add_row(table, row);
		}
	}
	show_steps(profile, set, table);
	while (profile->readings.is_rolling &&
	       json_array_size(table->shown) > profile->display.limit)
		json_array_remove(table->shown, 0);
}

static struct error *make(struct profile *profile, struct table *table)
{
	return series_show(profile, add_steps, table);
}

// Without --steps, the span is fitted into the limit of rows. A live table shows the latest steps
// instead.
static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	struct query *query = &profile->query;
	if (arguments->steps || !profile->display.limit) {
		query->grouping.series = arguments->steps ?: MOST_STEPS;
		return NULL;
	}
	size_t hosts = 0;
	array_each(choice, query->choices, query->choice_count)
		if (process_is_host(&choice->process))
			hosts++;
	query->grouping.series = MAX(profile->display.limit / MAX(hosts, 1), 1);
	profile->readings.is_rolling =
		shapes_have_modifier(arguments, "live") && !query->span.given;
	return NULL;
}

const struct shape shape_steps = {
	.modifier = "time",
	.summary = "of metrics: a row for each step of time",
	.kinds = KINDS_WITH_READINGS,
	.input = SHAPE_OF_READINGS,
	.make = make,
	.prepare = prepare,
	.page_tab = "metrics",
};
