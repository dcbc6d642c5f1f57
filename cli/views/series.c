// Sums metrics into steps of time, and orders them for a view.
#include "cli/views/series.h"

#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/numbers.h"

enum {
	MOST_CELLS = 20000000
};

// The ranks of metrics that are no headlines, which come after all that are.
enum {
	RANK_SERVICE_VARIES = 1000,
	RANK_HOST_VARIES,
	RANK_CONSTANT,
	RANK_ZERO
};

static void add(struct mean *mean, double weight, double value)
{
	mean->weight += weight;
	mean->sum += weight * value;
}

static void add_to_step(struct series *series, int64_t step, double weight, double value)
{
	if (series->ranges) {
		struct extremes *range = &series->ranges[step];
		bool is_first = !series->steps[step].weight;
		range->least = is_first ? value : MIN(range->least, value);
		range->most = is_first ? value : MAX(range->most, value);
	}
	add(&series->steps[step], weight, value);
}

// A rate belongs to the step that has its middle, and to any other that it covers for the most
// part.
static void visit(void *context, const struct reading *reading)
{
	const struct series_set *set = context;
	const struct result *span = set->span;
	struct series *series = &set->items[reading->metric->index];
	double value = reading->value;
	series->last = value;
	double weight = reading_weight(reading, span->from, span->to);
	if (!series->steps) {
		series->steps = xcalloc(span->step_count, sizeof(*series->steps));
		if (set->has_ranges)
			series->ranges = xcalloc(span->step_count, sizeof(*series->ranges));
		series->least = series->most = value;
	}
	series->least = MIN(series->least, value);
	series->most = MAX(series->most, value);
	add(&series->whole, weight, value);
	// A reading that is no rate spans no time, and still has to count.
	int64_t step = span->step;
	double step_weight = MIN(weight, (double)step / SECOND) + (reading->span ? 0 : 1);
	int64_t from = MAX(reading->time - reading->span, span->from) - span->from;
	int64_t to = MIN(reading->time, span->to - 1) - span->from;
	int64_t middle_step = (from + to) / 2 / step;
	for (int64_t i = from / step; i <= to / step; i++) {
		int64_t covered = MIN(to, (i + 1) * step) - MAX(from, i * step);
		if (i == middle_step || 2 * covered > step)
			add_to_step(series, i, step_weight, value);
	}
}

// Returns the metric's place among its collector's headlines, from 1, and its heading if that is
// wanted. Returns 0 if the metric is no headline.
static size_t find_headline(const struct profile *profile, const struct metric *metric,
			    char **heading)
{
	cleanup_free char *list =
		xstrdup(profile->scope.collectors[metric->collector - 1]->headlines);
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

// Metrics that -m names come in that order. Otherwise the host's headlines come first, then a
// service's metrics that vary, then the host's that vary, and last the constant ones.
static void rank(const struct profile *profile, struct series *series)
{
	const struct metric *metric = series->metric;
	bool is_of_host = *profile->scope.collectors[metric->collector - 1]->headlines;
	// Of the load averages, only the one over a minute is a headline.
	if (is_of_host && !starts_with(metric->instance, "5 ") &&
	    !starts_with(metric->instance, "15 "))
		series->headline = find_headline(profile, metric, NULL);
	if (profile->readings.names)
		series->rank = metric->place;
	else if (series->headline)
		series->rank = series->headline;
	else if (series->least < series->most)
		series->rank = is_of_host ? RANK_HOST_VARIES : RANK_SERVICE_VARIES;
	else
		series->rank = series->most ? RANK_CONSTANT : RANK_ZERO;
}

static int compare_series(const void *first, const void *second)
{
	const struct series *a = first, *b = second;
	int order = COMPARE(!a->steps, !b->steps); // those without readings come last
	if (!order)
		order = COMPARE(a->rank, b->rank);
	if (!order)
		order = strcmp(a->metric->name, b->metric->name);
	if (!order)
		order = strverscmp(a->metric->instance, b->metric->instance);
	if (!order)
		order = strverscmp(a->metric->host, b->metric->host);
	if (!order)
		order = COMPARE(a->metric->id, b->metric->id);
	return order;
}

char *series_heading(const struct profile *profile, const struct series *series)
{
	const struct metric *metric = series->metric;
	if (profile->readings.names || !series->headline)
		return xasprintf("%s%s%s", metric->name, *metric->instance ? " " : "",
				 metric->instance);
	char *heading = NULL;
	find_headline(profile, metric, &heading);
	return heading;
}

// A rolling table has the last steps, which keep their times from one refresh to the next.
static struct error *find_span(struct profile *profile, struct result *ret)
{
	struct query *query = &profile->query;
	TRY(query_find_span(profile->scope.store, query, ret));
	if (!profile->readings.is_rolling)
		return NULL;
	ret->step = query->least_step;
	int64_t all = (ret->length + ret->step - 1) / ret->step;
	ret->step_count = MIN((size_t)all, profile->display.limit);
	ret->from = (all - (int64_t)ret->step_count) * ret->step;
	return NULL;
}

struct error *series_show(struct profile *profile, series_filler *fill, struct table *table)
{
	cleanup_metrics struct metrics metrics = { 0 };
	cleanup_result struct result span = { 0 };
	struct series_set set = { .span = &span, .has_ranges = profile->display.is_for_page };
	struct readings_request request = metrics_request(profile);
	request.visit = visit;
	request.context = &set;
	TRY(find_span(profile, &span));
	TRY(readings_choose(profile->scope.store, &request, &metrics));
	if (span.step_count * HASH_COUNT(metrics.table) > MOST_CELLS)
		return error_new("%u metrics over %zu steps are more than the limit of %d "
				 "figures\n  Choose with -m, -h or --steps.",
				 HASH_COUNT(metrics.table), span.step_count, MOST_CELLS);
	hash_each(metric, metrics.table)
		array_push(set.items, set.count, { .metric = metric });
	struct error *err = readings_scan(profile->scope.store, &request, &metrics, &span);
	array_each(series, set.items, set.count)
		rank(profile, series);
	array_sort(set.items, set.count, sizeof(*set.items), compare_series);
	while (set.count && !set.items[set.count - 1].steps)
		set.count--;
	fill(profile, &set, table);
	array_each(series, set.items, set.count) {
		free(series->steps);
		free(series->ranges);
	}
	free(set.items);
	TRY(err);
	return metrics_describe(profile, &span, table);
}
