// The plain view of metrics: a row with a small chart for each.
#include "base/clock.h"
#include "cli/views/series.h"

enum {
	ROWS_FOR_PEOPLE = 40,
	STEPS_A_SPARK = 20,
	STEPS_A_TIMELINE = 60
};

static void add_charts(const struct profile *profile, const struct series_set *set,
		       struct table *table)
{
	size_t count = MIN(set->count, profile->display.limit ?: SIZE_MAX);
	array_each(series, set->items, count) {
		const struct metric *metric = series->metric;
		json_t *row = metrics_name(profile, metric);
		json_t *values = json_array();
		metrics_set_value(row, "value", metric->unit, mean_of(&series->whole));
		metrics_set_value(row, "min", metric->unit, series->least);
		metrics_set_value(row, "max", metric->unit, series->most);
		metrics_set_value(row, "last", metric->unit, series->last);
		array_each(step, series->steps, set->span->step_count)
			json_array_append_new(values, json_real(mean_of(step)) ?: json_null());
		json_object_set_new(row, "timeline", values);
		if (profile->display.is_for_page)
			row_set_text(row, "help", metric->help);
		table_add_row(table, row);
	}
	cleanup_free char *step = duration_format(set->span->step);
	table_add_columns(table, "metric instance host");
	table_add_column(table, "value", COLUMN_NUMBER)->label = xstrdup("mean");
	table_add_columns(table, "#max");
	table_add_column(table, "timeline", COLUMN_SPARK)->label = xasprintf("each %s", step);
	if (count < set->count)
		table->footer =
			xasprintf("%zu more; choose with -m PREFIX, or see all with --rows 0.",
				  set->count - count);
}

static struct error *make(struct profile *profile, struct table *table)
{
	return series_show(profile, add_charts, table);
}

static struct error *prepare(struct profile *profile, const struct shape_arguments *arguments)
{
	if (profile->display.is_brief)
		profile->display.limit = ROWS_FOR_PEOPLE;
	size_t steps =
		shapes_have_modifier(arguments, "timeline") ? STEPS_A_TIMELINE : STEPS_A_SPARK;
	profile->query.grouping.series = arguments->steps ?: steps;
	return NULL;
}

const struct shape shape_charts = {
	.kinds = KINDS_WITH_READINGS,
	.input = SHAPE_OF_READINGS,
	.make = make,
	.priority = -3,
	.prepare = prepare,
	.page_tab = "metrics",
};
