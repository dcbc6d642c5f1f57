// Metrics over time.
#include "cli/views/charts.h"

#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "cli/common/text.h"
#include "cli/views/metrics.h"

enum {
	MOST_COLUMNS = 10,
	MOST_CELLS = 20000000,
	BEYOND_HEADLINES = 1000
};

struct mean {
	double weight, sum;
};

struct chart {
	const struct metric *metric;
	struct mean whole, *steps;
	double least, most, last;
	size_t headline, rank;
};

struct charts {
	const struct result *span;
	struct chart *items;
	size_t count;
};

static void add(struct mean *mean, double weight, double value)
{
	mean->weight += weight;
	mean->sum += weight * value;
}

// A rate belongs to the step that has its middle, and to any other that it covers for the most
// part.
static void visit(void *context, const struct reading *reading)
{
	const struct charts *charts = context;
	const struct result *span = charts->span;
	struct chart *chart = &charts->items[reading->metric->index];
	double value = chart->last = reading->value,
	       weight = reading_weight(reading, span->from, span->to);
	if (!chart->steps) {
		chart->steps = xcalloc(span->step_count, sizeof(*chart->steps));
		chart->least = chart->most = value;
	}
	chart->least = MIN(chart->least, value);
	chart->most = MAX(chart->most, value);
	add(&chart->whole, weight, value);
	int64_t from = MAX(reading->time - reading->span, span->from) - span->from,
		to = MIN(reading->time, span->to - 1) - span->from, step = span->step;
	for (int64_t i = from / step; i <= to / step; i++) {
		int64_t covered = MIN(to, (i + 1) * step) - MAX(from, i * step);
		if (i == (from + to) / 2 / step || 2 * covered > step)
			add(&chart->steps[i], MIN(weight, (double)step / SECOND) + !reading->span,
			    value);
	}
}

// Returns the metric's place among its collector's headlines, from 1, and its heading if that is
// wanted. Returns 0 if the metric is no headline.
static size_t find_headline(const struct profile *profile, const struct metric *metric,
			    char **heading)
{
	cleanup_free char *list = xstrdup(profile->collectors[metric->collector - 1]->headlines);
	char *rest = list;
	for (size_t place = 1; rest; place++) {
		char *item = strsep(&rest, ",");
		const char *name = strsep(&item, "=");
		if (!*name || !number_is_among(name, metric->name))
			continue;
		if (heading)
			*heading = xstrdup(item ?: name);
		return place;
	}
	return 0;
}

// What was asked for comes in that order. Otherwise the host's headlines come first, then what
// varies of a service, then of the host, and last what is constant.
static void rank(const struct profile *profile, struct chart *chart)
{
	const struct metric *metric = chart->metric;
	bool is_of_host = *profile->collectors[metric->collector - 1]->headlines;
	if (is_of_host && !starts_with(metric->instance, "5 ") &&
	    !starts_with(metric->instance, "15 "))
		chart->headline = find_headline(profile, metric, NULL);
	chart->rank = profile->metric_names ? metric->place
		      : chart->headline ?: BEYOND_HEADLINES + (chart->least < chart->most ? is_of_host : 2U + !chart->most);
}

static int compare_charts(const void *first, const void *second)
{
	const struct chart *a = first, *b = second;
	return COMPARE(!a->steps, !b->steps) ?: COMPARE(a->rank, b->rank) ?: strcmp(a->metric->name, b->metric->name) ?: strverscmp(a->metric->instance, b->metric->instance) ?: strverscmp(a->metric->host, b->metric->host) ?: COMPARE(a->metric->id, b->metric->id);
}

static double mean_of(const struct mean *mean)
{
	return mean->sum / mean->weight;
}

static void add_charts(const struct profile *profile, const struct charts *charts,
		       struct table *table)
{
	size_t count = MIN(charts->count, profile->limit ?: SIZE_MAX);
	array_each(chart, charts->items, count) {
		const struct metric *metric = chart->metric;
		json_t *row = metrics_name(profile, metric), *values = json_array();
		metrics_set_value(row, "value", metric->unit, mean_of(&chart->whole));
		metrics_set_value(row, "min", metric->unit, chart->least);
		metrics_set_value(row, "max", metric->unit, chart->most);
		metrics_set_value(row, "last", metric->unit, chart->last);
		array_each(step, chart->steps, charts->span->step_count)
			json_array_append_new(values, json_real(mean_of(step)) ?: json_null());
		json_object_set_new(row, "timeline", values);
		if (profile->is_for_page)
			row_set_text(row, "help", metric->help);
		table_add_row(table, row);
	}
	cleanup_free char *step = duration_format(charts->span->step);
	table_add_columns(table, "metric instance host");
	table_add_column(table, "value", COLUMN_NUMBER)->label = xstrdup("mean");
	table_add_columns(table, "#max");
	table_add_column(table, "timeline", COLUMN_SPARK)->label = xasprintf("each %s", step);
	if (count < charts->count)
		table->footer =
			xasprintf("%zu more; choose with -m PREFIX, or see all with --rows 0.",
				  charts->count - count);
}

static char *make_heading(const struct profile *profile, const struct chart *chart)
{
	const struct metric *metric = chart->metric;
	if (profile->metric_names || !chart->headline)
		return xasprintf("%s%s%s", metric->name, *metric->instance ? " " : "",
				 metric->instance);
	char *heading = NULL;
	find_headline(profile, metric, &heading);
	return heading;
}

// People get a column for each of the first metrics, and a line for each step and host.
static void show_steps(const struct profile *profile, const struct charts *charts,
		       struct table *table)
{
	cleanup_strings struct strings headings = { 0 }, hosts = { 0 }, keys = { 0 };
	bool has_headlines = charts->count && charts->items->headline && !profile->metric_names;
	array_each(chart, charts->items, charts->count) {
		cleanup_free char *heading = make_heading(profile, chart);
		if (!strings_contain(&headings, heading) &&
		    (headings.count == MOST_COLUMNS || (has_headlines && !chart->headline))) {
			table->footer = xstrdup("There are more metrics; choose with -m PREFIX.");
			break;
		}
		strings_add_once(&headings, heading);
		strings_add(&hosts, chart->metric->host);
		strings_addf(&keys, " %s", heading);
	}
	strings_sort_unique(&hosts);
	table_add_columns(table, "@time host");
	array_each(heading, headings.items, headings.count) {
		cleanup_free char *key = xasprintf(" %s", *heading);
		table_add_column(table, key, COLUMN_NUMBER)->label = xstrdup(*heading);
	}
	for (size_t step = 0; step < charts->span->step_count; step++) {
		cleanup_json json_t *lines = json_object();
		for (size_t i = 0; i < keys.count; i++) {
			const struct chart *chart = &charts->items[i];
			const char *host = chart->metric->host;
			if (!(chart->steps[step].weight > 0))
				continue;
			if (!json_object_get(lines, host))
				json_object_set_new_nocheck(
					lines, host,
					json_pack("{sf so}", "time",
						  (double)(charts->span->from +
							   (int64_t)step * charts->span->step) /
							  SECOND,
						  "host", text_to_json(host)));
			metrics_set_value(json_object_get(lines, host), keys.items[i],
					  chart->metric->unit, mean_of(&chart->steps[step]));
		}
		array_each(host, hosts.items, hosts.count)
			if (json_object_get(lines, *host))
				table_add_shown(table, json_incref(json_object_get(lines, *host)));
	}
}

static void add_steps(const struct profile *profile, const struct charts *charts,
		      struct table *table)
{
	const struct result *span = charts->span;
	for (size_t step = 0; step < span->step_count && !*profile->query.cancelled; step++) {
		array_each(chart, charts->items, charts->count) {
			if (!(chart->steps[step].weight > 0))
				continue;
			json_t *row = json_pack("{sf}", "time",
						(double)(span->from + (int64_t)step * span->step) /
							SECOND);
			json_object_update_new(row, metrics_name(profile, chart->metric));
			json_object_set_new(row, "value", json_real(mean_of(&chart->steps[step])));
			table_add_row(table, row);
		}
	}
	show_steps(profile, charts, table);
	while (profile->is_rolling && json_array_size(table->shown) > profile->limit)
		json_array_remove(table->shown, 0);
}

// A rolling table has the last steps, which keep their times from one refresh to the next.
static struct error *find_span(struct profile *profile, struct result *ret)
{
	struct query *query = &profile->query;
	TRY(query_find_span(profile->store, query, ret));
	if (!profile->is_rolling)
		return NULL;
	ret->step = query->least_step;
	int64_t all = (ret->length + ret->step - 1) / ret->step;
	ret->step_count = MIN((size_t)all, profile->limit);
	ret->from = (all - (int64_t)ret->step_count) * ret->step;
	return NULL;
}

struct error *charts_fill(struct profile *profile, struct table *table)
{
	cleanup_metrics struct metrics metrics = { 0 };
	cleanup_result struct result span = { 0 };
	struct charts charts = { .span = &span };
	struct readings_request request = metrics_request(profile);
	request.visit = visit;
	request.context = &charts;
	TRY(find_span(profile, &span) ?: readings_choose(profile->store, &request, &metrics));
	if (span.step_count * HASH_COUNT(metrics.table) > MOST_CELLS)
		return error_new("%u metrics over %zu steps are more than the limit of %d "
				 "figures\n  Choose with -m, -h or --steps.",
				 HASH_COUNT(metrics.table), span.step_count, MOST_CELLS);
	hash_each(metric, metrics.table)
		array_push(charts.items, charts.count, { .metric = metric });
	struct error *err = readings_scan(profile->store, &request, &metrics, &span);
	array_each(chart, charts.items, charts.count)
		rank(profile, chart);
	array_sort(charts.items, charts.count, sizeof(*charts.items), compare_charts);
	while (charts.count && !charts.items[charts.count - 1].steps)
		charts.count--;
	(profile->shape == SHAPE_STEPS ? add_steps : add_charts)(profile, &charts, table);
	array_each(chart, charts.items, charts.count)
		free(chart->steps);
	free(charts.items);
	return err ?: metrics_describe(profile, &span, table);
}
