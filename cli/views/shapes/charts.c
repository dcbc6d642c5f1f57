// The plain view of metrics: a row with a small chart for each.
#include "base/clock.h"
#include "cli/views/row_picker.h"
#include "cli/views/series.h"

enum {
	ROWS_FOR_PEOPLE = 40,
	STEPS_A_SPARK = 20,
	STEPS_A_TIMELINE = 60
};

// The page also draws each step's lowest and highest reading, and explains the metric.
static void add_for_page(json_t *row, const struct series *series, size_t step_count)
{
	json_t *ranges = json_array();
	array_each(range, series->ranges, step_count) {
		bool varies = range->least < range->most;
		json_t *ends = varies ? json_pack("[ff]", range->least, range->most) : NULL;
		json_array_append_new(ranges, ends ?: json_null());
	}
	json_object_set_new(row, "ranges", ranges);
	row_set_text(row, "help", series->metric->help);
}

static json_t *make_row(const struct profile *profile, const struct series *series,
			size_t step_count)
{
	const struct metric *metric = series->metric;
	json_t *row = metrics_name(profile, metric);
	json_t *values = json_array();
	metrics_set_value(row, "value", metric->unit, mean_of(&series->whole));
	metrics_set_value(row, "min", metric->unit, series->least);
	metrics_set_value(row, "max", metric->unit, series->most);
	metrics_set_value(row, "last", metric->unit, series->last);
	array_each(step, series->steps, step_count)
		json_array_append_new(values, json_real(mean_of(step)) ?: json_null());
	json_object_set_new(row, "timeline", values);
	if (profile->display.is_for_page)
		add_for_page(row, series, step_count);
	return row;
}

static void add_charts(const struct profile *profile, const struct series_set *set,
		       struct table *table)
{
	cleanup_free char *step = duration_format(set->span->step);
	table_add_columns(table, "metric instance host");
	table_add_column(table, "value", COLUMN_NUMBER)->label = xstrdup("mean");
	table_add_columns(table, "#max");
	table_add_column(table, "timeline", COLUMN_SPARK)->label = xasprintf("each %s", step);

	struct row_picker picker = { .display = &profile->display, .table = table };
	size_t count = set->count;
	if (!row_picker_is_needed(&profile->display))
		count = MIN(count, profile->display.limit ?: SIZE_MAX);
	array_each(series, set->items, count)
		row_picker_offer(&picker, make_row(profile, series, set->span->step_count));
	row_picker_finish(&picker);
	if (count < set->count)
		table_add_to_footer(table,
				    "%zu more; choose with -m PREFIX, or see all with --rows 0.",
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
	.takes_search = true,
	.takes_sort = true,
	.page_tab = "metrics",
};
